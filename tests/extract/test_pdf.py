"""PDF, and OCR of scans and pictures."""

import shutil

import pytest

from bench.documents.paged import pdf_of, stream, text_page
from extract.samples import causes, members, picture, scanned_page, words
from stook.extract import Limits, Options, extract, glance, is_stale

OCR = Options(ocr=True)
tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed")


def test_words_broken_at_the_end_of_a_line():
    lines = ["major discov-", "eries by well-known and well-", "known anti-", "Semitism scholars"]
    result = extract(pdf_of([text_page(lines)]), "a.pdf")
    assert words(result) == "major discoveries by well-known and well-known anti-Semitism scholars"


def test_comments_fields_bookmarks_and_attachments():
    extra = [
        b"<</Subtype/Text/Rect[0 0 9 9]/Contents(remark)>>",
        b"<</Subtype/Text/Rect[0 0 9 9]/Contents(hidden)/F 2>>",
        b"<</Subtype/Widget/Rect[0 0 9 9]/Parent 8 0 R>>",
        b"<</FT/Tx/T(name)/V(typed)/Kids[7 0 R]>>",
        stream(b"attached"),
        b"<</Title(bookmark)>>",
    ]
    catalog = (
        b"/AcroForm<</Fields[8 0 R]>>/Outlines<</First 10 0 R>>"
        b"/Names<</EmbeddedFiles<</Names[(a)<</F(notes.txt)/EF<</F 9 0 R>>>>]>>>>"
    )
    data = pdf_of([text_page(["body"])], "", catalog, b"/Annots[5 0 R 6 0 R 7 0 R]", extra)
    result = extract(data, "a.pdf")
    assert words(result) == "body remark typed bookmark"
    assert (members(result), result.properties["pages"]) == ({"notes.txt": "attached"}, 1)


def test_properties_that_are_only_in_xmp():
    packet = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:pdf="http://ns.adobe.com/pdf/1.3/">
    <title><Alt> <li>Leave</li></Alt></title></x:xmpmeta>"""
    data = pdf_of([b""], catalog=b"/Metadata 5 0 R", extra=[stream(packet)])
    assert extract(data, "a.pdf").title == "Leave"


def test_junk_before_the_header():
    assert extract(b"\r\n\r\n" + pdf_of([text_page(["body"])]), "download").text == "body"


def test_a_blank_page_is_no_scan():
    assert extract(pdf_of([b"", text_page(["body"])]), "a.pdf").warnings == []


def test_without_ocr_a_scan_says_how_to_switch_it_on():
    scan = pdf_of([text_page(["typed"]), scanned_page("Signed contract")])
    for result in (extract(scan, "a.pdf"), glance(picture("Receipt")[:8192], "a.png")):
        assert causes(result) == ["no-text"]
        assert "`ocr = true` on the source in stook.toml" in str(result.warnings[0])
        assert is_stale(result.recipe, OCR)
    assert not is_stale(extract(pdf_of([text_page(["typed"])]), "a.pdf").recipe, OCR)


@tesseract
def test_ocr_reads_scanned_pages_up_to_the_limit():
    pages = [text_page(["typed"]), scanned_page("Signed contract"), scanned_page("Appendix")]
    result = extract(pdf_of(pages), "a.pdf", Options(ocr=True, limits=Limits(ocr_pages=1)))
    assert (words(result), causes(result)) == ("typed Signed contract", ["truncated"])


@tesseract
def test_a_missing_language_is_named():
    result = extract(picture("x"), "a.png", Options(ocr=True, ocr_languages=("eng", "xyz")))
    assert "tesseract-ocr-xyz" in str(result.warnings[0])


@tesseract
def test_a_scan_is_read_again_once_tesseract_is_installed(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        result = extract(picture("x"), "a.png", OCR)
        assert (causes(result), is_stale(result.recipe, OCR)) == (["missing-tool"], False)
    assert is_stale(result.recipe, OCR)
