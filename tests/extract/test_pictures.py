"""Pictures inside documents: the text of metafiles, and scans that were pasted in."""

import base64
import shutil
import struct
import zlib

import pytest

from bench.documents import binary, zipped
from bench.documents.binary import atom, biff
from extract.samples import bitmap, causes, members, picture, words
from stook.extract import Limits, Options, extract, is_stale
from stook.extract.content import Content
from stook.extract.storage import Storage, pack

OCR = Options(ocr=True)
tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed")
STORED = {"emf": (0xF01A, 0x3D4), "wmf": (0xF01B, 0x216), "png": (0xF01E, 0x6E0)}
RTF_WORDS = {"emf": b"emfblip", "wmf": b"wmetafile8", "png": b"pngblip"}


def emf(*records):
    return struct.pack("<LL32x4s44x", 1, 88, b" EMF") + b"".join(records)


def emf_text(text, x=0, y=0, options=0):
    """Each character is 10 wide."""
    count = len(text)
    body = text.encode("utf-16-le") + struct.pack("<l", 10) * count
    fields = (84, 76 + len(body), x, y, count, 76, options, 76 + 2 * count)
    return struct.pack("<LL28xllLLL16xL", *fields) + body


def wmf(*records):
    bodies = ((kind, body + bytes(len(body) % 2)) for kind, body in records)
    packed = (struct.pack("<LH", 3 + len(body) // 2, kind) + body for kind, body in bodies)
    return b"\1\0\x09\0" + bytes(14) + b"".join(packed)


def stored(data, extension):
    kind, instance = STORED[extension]
    body = b"\xff" + data if extension == "png" else bytes(33) + b"\xfe" + zlib.compress(data)
    return atom(kind, bytes(16) + body, instance)


def docx(data, extension):
    rels = zipped.links(("image", f"a.{extension}"))
    parts = {"word/_rels/document.xml.rels": rels, f"word/a.{extension}": data}
    return zipped.docx_of("", parts=parts)


def odt(data, extension):
    image = f'<draw:image href="Pictures/a.{extension}"/>'
    return zipped.odf_of("text", image, parts={f"Pictures/a.{extension}": data})


def fodt(data, extension):
    inline = f"<office:binary-data>{base64.encodebytes(data).decode()}</office:binary-data>"
    body = f"<office:body><draw:image>{inline}</draw:image></office:body>"
    return f"<?xml version='1.0'?><office:document {zipped.ODF}>{body}</office:document>".encode()


def doc(data, extension):
    return pack({**binary.doc_streams("", [""]), "Data": bytes(68) + stored(data, extension)})


def xls(data, extension):
    group = stored(data, extension)
    rest = (biff(0x3C, group[at : at + 8000]) for at in range(30, len(group), 8000))
    return binary.xls("", [], biff(0xEB, group[:30]) + b"".join(rest))


def ppt(data, extension):
    slides = Storage.of(Content(binary.ppt("", []), "", Limits()))
    return pack({**slides.tree(), "Pictures": stored(data, extension)})


def rtf(data, extension, style=b""):
    digits = data.hex("\n", -32).encode()
    return rb"{\rtf1{%s{\pict\%s\picw10\pich10 %s}}}" % (style, RTF_WORDS[extension], digits)


every_kind = pytest.mark.parametrize("make", [docx, odt, fodt, doc, xls, ppt, rtf])


@every_kind
def test_the_text_of_an_emf_is_read_without_ocr(make):
    runs = emf_text("Geb"), emf_text("ühren", 30), emf_text("2024", 120), emf_text("due", 160, 20)
    result = extract(make(emf(*runs, emf_text("DEF", options=0x10)), "emf"), "a")
    assert (words(result).removeprefix("Costs "), causes(result)) == ("Gebühren 2024 due", [])


@every_kind
def test_a_wmf_is_in_the_code_page_of_its_font(make):
    drawing = wmf(
        (0x02FB, struct.pack("<13xB36x", 204)),
        (0x0521, struct.pack("<H4shh", 3, "Год".encode("cp1251"), 0, 0)),
        (0x0A32, struct.pack("<hhHH8x4s", 20, 0, 4, 4, "План".encode("cp1251"))),
    )
    assert words(extract(make(drawing, "wmf"), "a")).removeprefix("Costs ") == "Год План"


def test_a_metafile_that_breaks_off_keeps_its_start():
    drawing = emf(emf_text("kept"), emf_text("lost", y=20))[:-9]
    assert words(extract(docx(drawing, "emf"), "a")) == "kept"


def test_a_deleted_picture_is_left_out():
    drawing = emf(emf_text("withdrawn"))
    assert extract(rtf(drawing, "emf", rb"\deleted"), "a").text == ""
    change = '<text:tracked-changes><draw:image href="Pictures/a.emf"/></text:tracked-changes>'
    assert extract(zipped.odf_of("text", change, parts={"Pictures/a.emf": drawing}), "a").text == ""


def test_a_picture_deleted_from_a_doc_is_left_out():
    records = (stored(emf(emf_text(text)), "emf") for text in ("withdrawn", "kept"))
    data = b"".join(struct.pack("<LH62x", 68 + len(each), 68) + each for each in records)
    streams = dict(binary.doc_streams("", ["\1\1"]), Data=data)
    formatting = b"\0\x08\1\x03\x6a\0\0\0\0"  # deleted, and the picture at 0
    page = struct.pack("<LLB", 1024, 1026, 50).ljust(100, b"\0") + b"\x09" + formatting
    stream = bytearray(streams["WordDocument"].ljust(1536, b"\0") + page.ljust(511, b"\0") + b"\1")
    struct.pack_into("<LL", stream, 250, len(streams["1Table"]), 12)
    streams["1Table"] += struct.pack("<3L", 1024, 1536, 3)
    assert extract(pack({**streams, "WordDocument": bytes(stream)}), "a").text == "kept"


@tesseract
@every_kind
def test_ocr_reads_a_pasted_scan(make):
    data = make(picture("Signed contract"), "png")
    assert is_stale(extract(data, "a").recipe, OCR)
    assert list(members(extract(data, "a", OCR)).values()) == ["Signed contract"]


@tesseract
def test_ocr_reads_a_scan_inside_a_metafile():
    drawing = wmf((0x0F43, bytes(22) + bitmap("Signed contract")))
    assert members(extract(rtf(drawing, "wmf"), "a", OCR)) == {"picture.bmp": "Signed contract"}


@pytest.mark.parametrize("make", [docx, odt, fodt, doc, ppt, rtf])
def test_a_document_that_is_only_a_scan_says_how_to_switch_ocr_on(make):
    (warning,) = extract(make(picture("Signed contract"), "png"), "a").warnings
    assert (warning.cause, "ocr = true" in warning.remedy) == ("no-text", True)


def test_a_logo_beside_text_is_no_cause_for_a_warning():
    assert extract(rtf(picture("Logo"), "png", b"Dear all"), "a").warnings == []
