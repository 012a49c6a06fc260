from bench import documents, extraction


def test_a_folder_is_reported_by_format_between_the_markers(tmp_path):
    documents.write_folder(tmp_path / "files", 6, {"pdf": 2, "docx": 1})
    figures = extraction.report(extraction.found_in(tmp_path / "files"), rounds=1)
    rows = [[cell.strip() for cell in line.split("|")[1:4]] for line in figures.splitlines()[2:]]
    assert rows == [["docx", "2", "0"], ["pdf", "4", "0"]]
    page = tmp_path / "performance.md"
    page.write_text(f"before\n{extraction.BEGIN}\nold\n{extraction.END}\nafter\n")
    extraction.write_to_page(page, "new")
    assert page.read_text() == f"before\n{extraction.BEGIN}\n\nnew\n\n{extraction.END}\nafter\n"
