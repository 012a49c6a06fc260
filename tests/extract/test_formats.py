"""What holds for every format."""

import io
import pickle
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.documents import MAKERS
from extract.samples import causes, words
from stook.errors import UsageError
from stook.extract import HEAD_BYTES, Command, Limits, Options, extract, glance
from stook.extract.properties import to_date

PARAGRAPHS = ["The café opens at nine.", "Gaskets & flanges arrive later."]
FILES = {extension: make("Spring plan", PARAGRAPHS) for extension, make in MAKERS.items()}
TEXTUAL = ("txt", "py", "md", "csv", "json")
WITH_PROPERTIES = sorted(FILES.keys() - {*TEXTUAL, "xml", "mbox", "zip", "tar.gz"})


@pytest.mark.parametrize("extension", FILES)
@pytest.mark.parametrize("as_file", [False, True])
def test_text_is_found(extension, as_file):
    data = FILES[extension]
    result = extract(io.BytesIO(data) if as_file else data, f"plan.{extension}")
    text = " ".join(words(each) for each in (result, *result.members))
    assert all(paragraph in text for paragraph in PARAGRAPHS)
    assert (result.warnings, result.size) == ([], len(data))
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize("extension", WITH_PROPERTIES)
def test_title_and_author(extension):
    result = extract(FILES[extension], f"plan.{extension}")
    assert result.title == result.properties["title"] == "Spring plan"
    assert result.author.startswith("Facilities")


@pytest.mark.parametrize("extension", sorted(FILES.keys() - set(TEXTUAL)))
@pytest.mark.parametrize("name", ["plan", "plan.txt", "plan.xls", "plan.pdf", "plan.zip"])
def test_content_decides_the_format(extension, name):
    right = extract(FILES[extension], f"plan.{extension}")
    misnamed = extract(FILES[extension], name)
    assert (misnamed.format, misnamed.text) == (right.format, right.text)


@pytest.mark.parametrize(
    "title",
    [
        *("", " - ", "Microsoft Word - Document1", "PowerPoint Presentation", "Slide 1", "Folie 1"),
        *("Untitled", "untitled-2", "Untitled Document", "report_v2.doc", r"C:\My files\a.pdf"),
        "Présentation PowerPoint",
    ],
)
def test_junk_title_gives_way_to_the_file_name(title):
    result = extract(MAKERS["pdf"](title, PARAGRAPHS), "Leave policy.pdf")
    assert result.title == "Leave policy.pdf"
    assert "title" not in result.properties


@pytest.mark.parametrize(
    "title", ["Document retention", "Book 2024", "Microsoft Word tips", "2024"]
)
def test_real_title_stays(title):
    assert extract(MAKERS["pdf"](title, PARAGRAPHS), "a.pdf").title == title


@pytest.mark.parametrize(
    "written",
    ["D:20240301093000+01'00'", "D:202403010830Z", "2024-03-01T08:30:00", "1 Mar 2024 03:30 -0500"],
)
def test_dates(written):
    assert to_date(written) == datetime(2024, 3, 1, 8, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "written", ["", "soon", "1601-01-01T00:00:00Z", "D:00000000", "1970-01-01"]
)
def test_placeholder_dates_are_unknown(written):
    assert to_date(written) is None


@settings(max_examples=400)
@given(st.sampled_from(sorted(FILES)), st.data())
def test_damage_never_raises(extension, data):
    damaged = bytearray(FILES[extension])
    places = st.integers(0, len(damaged) - 1)
    for place, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=8)):
        damaged[place] = byte
    cut = data.draw(st.none() | places)
    result = extract(bytes(damaged[:cut]), f"plan.{extension}")
    for each in (result, *result.members):
        assert f"{each.title}{each.text}{each.path}".encode()  # no lone surrogates


@pytest.mark.parametrize("extension", ["pdf", "docx", "xlsx", "odt", "doc", "ppt", "rtf", "zip"])
def test_a_cut_off_file_is_reported(extension):
    result = extract(FILES[extension][: len(FILES[extension]) // 3], f"plan.{extension}")
    assert "damaged" in causes(result)


@pytest.mark.parametrize(
    "head", [b"\x7fELF\2\1\1" + bytes(99), b"\0\0\0\x20ftypisom" + bytes(range(256)), bytes(9000)]
)
def test_a_glance_settles_files_without_text(head):
    result = glance(head[:HEAD_BYTES], "thing.bin")
    assert (result.title, causes(result)) == ("thing.bin", ["unknown"])
    command = Command(command=("cat",), extensions=("bin",))
    assert glance(head, "thing.bin", Options(commands=(command,))) is None


@pytest.mark.parametrize("extension", FILES)
def test_a_glance_never_settles_a_document(extension):
    assert glance(FILES[extension][:HEAD_BYTES], "thing.mp4") is None


def test_an_empty_file_is_no_problem():
    result = extract(b"", "new.docx")
    assert (result.title, result.text, result.warnings) == ("new.docx", "", [])


@pytest.mark.parametrize(
    "make",
    [
        lambda: Options(encoding="klingon"),
        lambda: Options(ocr_languages=("--help",)),
        lambda: Limits(depth=0),
        lambda: Command(command="cat {file}", extensions=("x",)),
        lambda: Command(command=("cat",)),
    ],
)
def test_wrong_options_are_refused(make):
    with pytest.raises(UsageError):
        make()


def test_plain_text_loads_no_format_library():
    script = (
        "import sys; from stook.extract import extract; extract(b'hello', 'a.txt');"
        "print({'lxml', 'pypdfium2', 'olefile', 'office_oxide', 'selectolax'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
