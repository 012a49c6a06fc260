"""Files through `stook crawl` and `stook search`."""

import json
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

from bench.documents import MAKERS, zipped
from cli.driver import folder
from extract.samples import locked_pdf

DOCUMENTS = Path(__file__).parents[3] / "shared" / "documents"
real = pytest.mark.skipif(not DOCUMENTS.is_dir(), reason="../shared/documents is absent")


def expectations():
    return [json.loads(line) for line in (DOCUMENTS / "expected.jsonl").read_bytes().splitlines()]


def hits(cli, query):
    return cli.json("search", "--limit", 1000, query)["hits"]


def finds(cli, name, phrase):
    """A member counts for the file that holds it."""
    urls = (hit["url"].partition("#")[0] for hit in hits(cli, f'"{phrase}"'))
    return name in (unquote(url.rpartition("/")[2]) for url in urls)


def copy(expected, target):
    return folder(
        target, {each["file"]: (DOCUMENTS / each["file"]).read_bytes() for each in expected}
    )


@real
def test_real_documents(cli, tmp_path):
    files = copy(expectations(), tmp_path / "files")
    log = cli("crawl", files).err.splitlines()
    wrong = []
    for expected in expectations():
        name = expected["file"]
        for key, wanted in (("contains", True), ("absent", False)):
            wrong += [
                (name, key, each) for each in expected[key] if finds(cli, name, each) != wanted
            ]
        (hit,) = [hit for hit in hits(cli, f'"{name}"') if hit["url"] == (files / name).as_uri()]
        if hit["title"] != expected.get("title", hit["title"]):
            wrong.append((name, "title", hit["title"]))
        if expected.get("author", "") not in (hit["author"] or ""):
            wrong.append((name, "author", hit["author"]))
        logged = " ".join(line for line in log if f"/{name}:" in line)
        if bool(logged) if expected["status"] == "ok" else f"{expected['status']}:" not in logged:
            wrong.append((name, "status", logged))
    assert wrong == []


@real
@pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed")
def test_real_scans_are_read_once_ocr_is_switched_on(cli, tmp_path):
    scans = [each for each in expectations() if each["ocr_contains"]]
    files = folder(copy(scans, tmp_path / "files"), {"typed.pdf": MAKERS["pdf"]("", ["x"])})
    assert "ocr = true" in cli("crawl", files).err
    cli.configure(cli.settings.read_text() + "ocr = true\n")
    tally = cli.json("crawl")
    assert (tally["updated"], tally["unchanged"], tally["warnings"]) == (len(scans), 1, 0)
    assert all(
        finds(cli, each["file"], phrase) for each in scans for phrase in each["ocr_contains"]
    )


def test_every_format_is_searchable(cli, tmp_path):
    files = {
        f"plan.{extension}": make("Plan", ["Gaskets arrive."]) for extension, make in MAKERS.items()
    }
    tally = cli.json("crawl", folder(tmp_path / "files", files))
    assert (tally["warnings"], tally["errors"], len(cli.found("gaskets"))) == (0, 0, len(files))


def test_a_shift_jis_page_as_a_file(cli, tmp_path):
    page = '<meta charset="Shift_JIS"><title>会議室</title><p>予約'.encode("shift_jis")
    cli("crawl", folder(tmp_path / "files", {"room.html": page}))
    (hit,) = hits(cli, "会議室")
    assert (hit["title"], hit["snippet"]) == ("会議室", "予約")


def test_neighbouring_table_cells_are_separate_words(cli, tmp_path):
    cell = "<w:tc><w:p><w:r><w:t>{}</w:t></w:r></w:p></w:tc>"
    table = f"<w:tbl><w:tr>{cell.format('gasket')}{cell.format('flange')}</w:tr></w:tbl>"
    cli("crawl", folder(tmp_path / "files", {"parts.docx": zipped.docx_of(table)}))
    assert cli.found("gasket") == cli.found("flange") == ["parts.docx"]


def test_only_a_password_to_open_keeps_a_pdf_unread(cli, tmp_path):
    files = {"a.pdf": locked_pdf("quince", b""), "b.pdf": locked_pdf("medlar", b"secret")}
    run = cli("crawl", folder(tmp_path / "files", files), "--json")
    assert (run.json["added"], run.json["warnings"], "b.pdf: encrypted" in run.err) == (2, 1, True)
    assert (cli.found("quince"), cli.found("medlar"), cli.found("b.pdf")) == (
        ["a.pdf"],
        [],
        ["b.pdf"],
    )
