"""Archives, the limits, and files made to do harm."""

import bz2
import gzip
import io
import lzma
import tarfile

import pytest
import zstandard

from bench.documents import mail, paged, zipped
from bench.documents.zipped import ODF, OOXML, tar_of, zip_of
from extract.samples import causes, members, words
from stook.extract import Limits, Options, extract, is_stale


def limited(**limits):
    return Options(limits=Limits(**limits))


def test_members_are_flattened_under_safe_and_unique_paths():
    inner = tar_of({"./x/a.txt": b"one", "../x/a.txt": b"two", "/x/a (2).txt": b"three"}, "gz")
    result = extract(zip_of({"d\\in.tgz": inner, "d/": "", "__MACOSX/._in": "x"}), "a.zip")
    assert members(result) == {
        "d/in.tgz": "",
        "d/in.tgz/x/a.txt": "one",
        "d/in.tgz/x/a (2).txt": "two",
        "d/in.tgz/x/a (2) (2).txt": "three",
    }
    assert (result.members[-1].title, result.members[-1].modified.year) == ("in.tgz", 2024)


@pytest.mark.parametrize(
    "squeeze", [gzip.compress, bz2.compress, lzma.compress, zstandard.compress]
)
def test_compression(squeeze):
    assert members(extract(squeeze(tar_of({"a.txt": b"one"})), "a")) == {"a.txt": "one"}
    single = extract(squeeze(b"<title>Plan</title>one"), "a.html.z")
    assert (single.title, single.text, single.members) == ("Plan", "one", [])


@pytest.mark.parametrize("encoding", ["utf-8", "cp850"])
def test_zip_names_that_do_not_state_their_encoding(encoding):
    name = "Gebühren.txt".encode(encoding)
    data = zip_of({"x" * len(name): "one"}).replace(b"x" * len(name), name)
    assert members(extract(data, "a.zip")) == {"Gebühren.txt": "one"}


def test_links_in_a_tar_are_not_followed(tmp_path):
    (tmp_path / "secret").write_text("buyout")
    file, link = io.BytesIO(), tarfile.TarInfo("link.txt")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "secret")
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(link)
    result = extract(file.getvalue(), "a.tar")
    assert (result.format, result.members) == ("tar", [])


def test_a_bad_member_costs_that_member():
    data = bytearray(zip_of({"locked.txt": "x", "bad.txt": "y" * 99, "good.txt": "fine"}))
    data[data.index(b"PK\1\2") + 8] |= 1
    data[data.index(b"bad.txt") + 8] ^= 0xFF
    result = extract(bytes(data), "a.zip")
    assert [causes(member) for member in result.members] == [["encrypted"], ["damaged"], []]
    assert members(result)["good.txt"] == "fine"


@pytest.mark.parametrize("compression", ["", "gz"])
def test_a_cut_off_tar_keeps_its_start(compression):
    data = tar_of({f"{n}.txt": str(7**n).encode() for n in range(300)}, compression)
    result = extract(data[: len(data) // 2 // 1024 * 1024], "a.tar")
    assert (members(result)["2.txt"], set(causes(result))) == ("49", {"damaged"})


def test_a_broken_tar_header_is_reported():
    data = bytearray(tar_of({"a.txt": b"one", "b.txt": b"two"}))
    data[1024] ^= 1
    assert causes(extract(bytes(data), "a.tar")) == ["damaged"]


@pytest.mark.parametrize("wrap", [lambda data: zip_of({"in.zip": data}), gzip.compress])
def test_depth(wrap):
    data = b"core"
    for _ in range(40):
        data = wrap(data)
    result = extract(data, "a.zip")
    everything = [result, *result.members]
    assert [cause for each in everything for cause in causes(each)] == ["truncated"]
    assert is_stale(result.recipe, limited(depth=50))
    deeper = extract(data, "a.zip", limited(depth=50))
    assert "core" in [each.text for each in (deeper, *deeper.members)]


def test_member_count():
    result = extract(zip_of({f"{n}.txt": "x" for n in range(9)}), "a.zip", limited(members=4))
    assert (len(result.members), causes(result)) == (4, ["truncated"])


@pytest.mark.parametrize(
    "bomb",
    [
        zip_of({f"{n}.bin": bytes(1 << 20) for n in range(9)}),
        gzip.compress(b"a " * (4 << 20)),
        tar_of({"._skipped": bytes(8 << 20)}, "gz"),
        zipped.docx_of("<w:p/>" * (1 << 20)),
        zipped.xlsx("", ["x"], {"xl/sharedStrings.xml": " " * (8 << 20)}),
    ],
    ids=["zip", "gzip", "tar", "docx", "xlsx"],
)
def test_expanded_size(bomb):
    result = extract(bomb, "a", limited(expanded=1 << 20))
    assert causes(result) == ["truncated"]
    assert "unpacks to more than the limit" in result.warnings[0].detail


def test_text_is_never_cut_silently():
    data = paged.rtf("Plan", ["one two three"])
    result = extract(data, "a.rtf", limited(text=7))
    assert (result.text, result.title, causes(result)) == ("one two", "Plan", ["truncated"])
    assert extract(data, "a.rtf", limited(text=13)).warnings == []
    assert is_stale(result.recipe, Options())


def test_the_text_of_all_members_is_bounded():
    data = zip_of({f"{n}.txt": "a " * 50_000 for n in range(50)})
    result = extract(data, "a.zip", limited(text=100_000))
    assert causes(result) == ["truncated"]
    assert sum(len(member.text) for member in result.members) < 500_000


def test_size_limit_spares_what_is_read_piecemeal():
    options = limited(size=2000)
    assert causes(extract(paged.rtf("", ["x" * 3000]), "a.rtf", options)) == ["oversized"]
    sizes = (10, 9000, 10, 1000, 1000)
    box = mail.mbox_of([mail.eml(f"N{n}", ["x" * size]) for n, size in enumerate(sizes)])
    found = []
    result = extract(io.BytesIO(box), "Inbox", options, on_member=found.append)
    assert [causes(member) for member in found] == [[], ["oversized"], [], [], []]
    assert (result.members, result.warnings) == ([], [])
    deck = zipped.pptx("", ["slide"], {"ppt/media/film.mp4": bytes(9000)})
    assert extract(io.BytesIO(deck), "a.pptx", options).text == "slide"


def test_an_error_in_the_callers_function_is_not_taken_for_damage():
    def full(member):
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        extract(zip_of({"in.zip": zip_of({"a.txt": "x"})}), "a.zip", on_member=full)


def test_out_of_time_keeps_the_properties():
    result = extract(paged.pdf("Plan", ["x"]), "a.pdf", seconds=-1)
    assert (result.title, causes(result)) == ("Plan", ["truncated"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("kind", ["external", "internal", "bomb", "parameter"])
def test_entities_are_never_resolved(tmp_path, kind, encoding):
    secret, dtd = tmp_path / "secret", tmp_path / "more.dtd"
    secret.write_text("buyout")
    dtd.write_text('<!ENTITY e "buyout">')
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    declarations = {
        "external": f'<!ENTITY e SYSTEM "{secret.as_uri()}">',
        "internal": '<!ENTITY e "buyout">',
        "bomb": f'<!ENTITY e0 "buyout">{levels}<!ENTITY e "&e9;">',
        "parameter": f'<!ENTITY % p SYSTEM "{dtd.as_uri()}">%p;',
    }[kind]

    def part(markup):
        return f"<!DOCTYPE x [{declarations}]>{markup.format('one &e; two')}".encode(encoding)

    files = {
        "a.xml": part("<x>{}</x>"),
        "a.docx": zipped.docx_of(
            "", parts={"word/document.xml": part(f"<x {OOXML}><w:t>{{}}</w:t></x>")}
        ),
        "a.odt": zipped.odf_of(
            "text", "", parts={"content.xml": part(f"<x {ODF}><text:p>{{}}</text:p></x>")}
        ),
        "a.xlsx": zipped.xlsx(
            "", ["x"], {"xl/sharedStrings.xml": part("<sst><si><t>{}</t></si></sst>")}
        ),
    }
    for name, data in files.items():
        result = extract(data, name)
        assert "buyout" not in result.text, name
        if encoding == "utf-8" and name != "a.xlsx":
            assert words(result) == "one two", name
