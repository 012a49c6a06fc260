"""Word, Excel, PowerPoint, OpenDocument, RTF and EPUB: all that a reader sees, and nothing else."""

import struct

import pytest

from bench.documents import binary, paged, zipped
from bench.documents.binary import atom, biff, container, text_box
from bench.documents.zipped import ODF, OOXML, links, shape, slide
from extract.samples import causes, members, words
from stook.extract import extract
from stook.extract.storage import pack


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs):
    return f"<w:p>{''.join(runs)}</w:p>"


def packaged(name, data):
    path = b"C:\\" + name + b"\0"
    body = b"\2\0" + name + b"\0" + path + struct.pack("<LL", 0x30000, len(path)) + path
    return body + struct.pack("<L", len(data)) + data


def described(text):
    value = text.encode("utf-16-le") + b"\0\0"
    return atom(0xF00B, struct.pack("<HL", 0x8381, len(value)) + value, 1, 3)


def test_docx_body():
    box = f"<w:txbxContent>{paragraph(run('boxed'))}</w:txbxContent>"
    body = paragraph(
        run("Ann"),
        run("ual "),
        "<w:del><w:r><w:delText>sick</w:delText><w:tab/></w:r></w:del>",
        f"<w:moveFrom>{run('moved')}</w:moveFrom>",
        run("hidden", "<w:vanish/>"),
        "<w:r><w:instrText>PAGEREF x</w:instrText></w:r>",
        f'<w:r><mc:AlternateContent><mc:Choice><a:docPr descr="a heron"/>{box}</mc:Choice>'
        f"<mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>",
        f"<w:ins>{run('leave')}</w:ins><w:r><w:tab/></w:r>",
        run("shown", '<w:vanish w:val="0"/>'),
    )
    assert words(extract(zipped.docx_of(body), "a.docx")) == "Annual leave shown boxed a heron"


def test_docx_text_hidden_by_a_style():
    styles = f"""<w:styles {OOXML}><w:style w:styleId="Guide"><w:rPr><w:vanish/></w:rPr></w:style>
    <w:style w:styleId="Hint"><w:basedOn w:val="Guide"/></w:style>
    <w:style w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style></w:styles>"""
    parts = {"word/_rels/document.xml.rels": links(("styles", "s.xml")), "word/s.xml": styles}
    body = paragraph(run("one", '<w:rStyle w:val="Loop"/>'), run("x", '<w:rStyle w:val="Hint"/>'))
    guide = '<w:pPr><w:pStyle w:val="Guide"/></w:pPr>'
    body += paragraph(guide, run("x"), run("two", '<w:vanish w:val="0"/>'))
    assert words(extract(zipped.docx_of(body, parts=parts), "a.docx")) == "one two"


def test_docx_parts():
    kinds = ("footnotes", "endnotes", "header", "footer", "comments")
    parts = {
        f"word/{k}.xml": f"<w:x {OOXML}>{paragraph(run(k))}</w:x>" for k in (*kinds, "header9")
    }
    parts["word/chunk.htm"] = "<style>p{}</style><p>imported"
    parts["word/embeddings/one.bin"] = pack({"CONTENTS": paged.pdf("", ["embedded"])})
    parts["word/_rels/document.xml.rels"] = links(
        *((kind, f"{kind}.xml") for kind in kinds),
        ("aFChunk", "/word/chunk.htm"),
        ("oleObject", "embeddings/one.bin"),
    )
    result = extract(zipped.docx_of(paragraph(run("body")), parts=parts), "a.docx")
    assert words(result).split() == ["body", *kinds, "imported"]
    assert (result.format, members(result)) == ("docx", {"one.pdf": "embedded"})


def test_a_broken_part_costs_that_part():
    parts = {"word/_rels/document.xml.rels": links(("header", "h.xml")), "word/h.xml": "<a"}
    result = extract(zipped.docx_of(paragraph(run("body")), "Plan", parts), "a.docx")
    assert (result.text, result.title, causes(result)) == ("body", "Plan", ["damaged"])


def test_a_docx_without_its_directory_keeps_its_text():
    data = zipped.docx("Plan", ["body"])
    result = extract(data[: data.index(b"PK\1\2")], "a.docx")
    assert (words(result), causes(result)) == ("body", ["damaged"])


def test_xlsx_text_boxes_and_comments():
    parts = {
        "xl/worksheets/_rels/sheet1.xml.rels": links(
            ("drawing", "../d.xml"), ("comments", "../c.xml")
        ),
        "xl/d.xml": f"<x {OOXML}><a:p><a:r><a:t>this is</a:t></a:r>"
        "<a:r><a:t> boxed</a:t></a:r></a:p></x>",
        "xl/c.xml": f"<comments {OOXML}><comment><text><t>one</t></text></comment>"
        "<comment><text><t>two</t></text></comment></comments>",
    }
    result = extract(zipped.xlsx("", ["cell"], parts), "a.xlsx")
    assert words(result) == "Costs cell 12.5 this is boxed one two"


@pytest.mark.parametrize("sheet", ["junk", "<worksheet><sheetData><row></x>", "<worksheet><"])
def test_a_broken_sheet_is_reported_and_its_words_are_kept(sheet):
    result = extract(zipped.xlsx("", ["one", "two"], {"xl/worksheets/sheet1.xml": sheet}), "a.xlsx")
    assert (words(result).endswith("one two"), set(causes(result))) == (True, {"damaged"})


def test_an_xls_sheet_that_breaks_off_is_reported():
    overrun = struct.pack("<HH", 0x204, 0x2000)
    assert "damaged" in causes(extract(binary.xls("", ["cell"], overrun), "a.xls"))


def test_pptx_notes_and_masters():
    parts = {
        "ppt/slides/_rels/slide1.xml.rels": links(
            ("notesSlide", "../n.xml"), ("slideLayout", "../l.xml")
        ),
        "ppt/n.xml": slide(shape("spoken", placeholder=True)),
        "ppt/l.xml": slide(shape("Click to add", placeholder=True)),
        "ppt/_rels/l.xml.rels": links(("slideMaster", "m.xml")),
        "ppt/m.xml": slide(shape("motto")),
        "ppt/_rels/m.xml.rels": links(("slideLayout", "unused.xml")),
        "ppt/unused.xml": slide(shape("unused")),
    }
    result = extract(zipped.pptx("", ["a", "b", "c", "d"], parts), "a.pptx")
    assert (words(result), result.properties["pages"]) == ("a b c spoken motto d", 2)


def test_doc_objects_and_alt_text():
    file = packaged(b"notes.txt", b"dragged in")
    pool = {
        "_1": binary.doc_streams("Inner", ["nested"]),
        "_2": {"\x01Ole10Native": struct.pack("<L", len(file)) + file},
        "_3": {"Equation Native": b"\1\2\3"},
    }
    streams = {**binary.doc_streams("", ["body"]), "ObjectPool": pool, "Data": described("a heron")}
    result = extract(pack(streams), "a.doc")
    assert words(result) == "body a heron"
    assert members(result) == {"object 1.doc": "nested", "notes.txt": "dragged in"}


@pytest.mark.parametrize("formatting", [b"\0\x08\x81", b"\0\x08\1", b"\x35\x08\1\x3c\x08\x81"])
def test_doc_deletions_and_field_codes(formatting):
    streams = dict(binary.doc_streams("", ["an old new \x13IF \x13A\x14b\x15\x14re\x1fsult\x15"]))
    page = struct.pack("<LLB", 1024 + 2 * 3, 1024 + 2 * 7, 50).ljust(100, b"\0")
    page = (page + bytes([len(formatting)]) + formatting).ljust(511, b"\0") + b"\1"
    stream = bytearray(streams["WordDocument"].ljust(3 * 512, b"\0") + page)
    struct.pack_into("<LL", stream, 250, len(streams["1Table"]), 12)
    streams["1Table"] += struct.pack("<3L", 1024, 1536, 3)
    streams["WordDocument"] = bytes(stream)
    assert extract(pack(streams), "a.doc").text == "an new result"


def test_word_95_text_is_in_the_code_page_of_its_font():
    text = "Заявление на отпуск подаётся заранее"
    stream = bytearray(1024) + text.encode("cp1251")
    struct.pack_into("<HH20xL24xL", stream, 0, 0xA5DC, 0x68, 1024, len(text))
    struct.pack_into("<LL", stream, 208, 900, 8)
    struct.pack_into("<HB3xB", stream, 900, 8, 5, 204)
    assert extract(pack({"WordDocument": bytes(stream)}), "a.doc").text == text


def test_a_deleted_object_is_no_member():
    parts = {"word/_rels/document.xml.rels": links(("package", "a.txt")), "word/a.txt": "gone"}
    body = paragraph('<w:del><w:r><w:object r:id="r0"/></w:r></w:del>')
    assert extract(zipped.docx_of(body, parts=parts), "a.docx").members == []


def test_properties_are_in_the_code_page_that_they_state():
    streams = {**binary.doc_streams("", ["body"]), **binary.summary("Отпуск", 1251)}
    assert extract(pack(streams), "a.doc").title == "Отпуск"


@pytest.mark.parametrize(
    "streams",
    [
        binary.doc_streams("Pay", ["x"], encrypted=True),
        {"EncryptedPackage": bytes(99), **binary.summary("Pay")},
        {"EncryptedPackage": bytes(99), **binary.doc_streams("Pay", ["decoy"])},
    ],
)
def test_an_encrypted_file_keeps_its_properties(streams):
    result = extract(pack(streams), "a.docx")
    assert (result.title, result.text, causes(result)) == ("Pay", "", ["encrypted"])


def test_xls_margins_and_text_boxes():
    records = (
        biff(0x14, binary.wide_string('&L&"Arial,Bold"&12R&&D &Bonly&RPage &P'))
        + biff(0x1B6, struct.pack("<10xH6x", 9))
        + biff(0x3C, b"\0boxed ")
        + biff(0x3C, b"\1" + "кот".encode("utf-16-le"))
        + biff(0x3C, b"\0formatting")
    )
    result = extract(binary.xls("", ["cell"], records), "a.xls")
    assert words(result) == "Costs cell boxed кот R&D only Page"


def test_ppt_notes_comments_and_old_slides():
    comment = container(12000, atom(4026, "remark".encode("utf-16-le"), 1))
    data = binary.ppt_of(
        "",
        [text_box("slide") + atom(5003, comment) + described("a heron")],
        notes=[text_box("spoken", 2)],
        master=text_box("Click to add", 0) + text_box("motto"),
        stale=text_box("deleted"),
    )
    assert words(extract(data, "a.ppt")) == "slide remark a heron spoken motto"


def test_odt():
    body = """<text:tracked-changes><text:deletion><text:p>deleted</text:p></text:deletion>
    </text:tracked-changes><text:p>Ann<text:span>ual</text:span><text:note><text:note-citation>1\
</text:note-citation><text:note-body><text:p>footnote</text:p></text:note-body></text:note><text:s/>\
<office:annotation><text:p>remark</text:p></office:annotation>leave<draw:frame><svg:desc>a heron\
</svg:desc></draw:frame></text:p>
    <text:section text:display="none"><text:p>hidden</text:p></text:section>"""
    footer = "<style:footer><text:p>footer</text:p></style:footer>"
    styles = f"<x {ODF}><style:master-page>{footer}</style:master-page></x>"
    result = extract(zipped.odf_of("text", body, parts={"styles.xml": styles}), "a.odt")
    assert words(result) == "Annual leave footnote remark a heron footer"


def test_odt_text_hidden_by_a_style():
    styles = f"""<x {ODF}><office:styles>
    <style:style style:name="Guide"><style:text-properties text:display="none"/></style:style>
    <style:style style:name="Shown"><style:text-properties text:display="true"/></style:style>
    <style:style style:name="Hint" style:parent-style-name="Guide"/></office:styles></x>"""
    body = """<text:p>one <text:span text:style-name="Hint">x</text:span>two</text:p>
    <text:p text:style-name="Guide">x<text:span text:style-name="Shown">three</text:span></text:p>
    """
    result = extract(zipped.odf_of("text", body, parts={"styles.xml": styles}), "a.odt")
    assert words(result) == "one two three"


def test_an_rtf_comment_shows_though_its_mark_is_hidden():
    data = rb"{\rtf1 body{\v\chatn{\*\annotation remark}hidden}}"
    assert words(extract(data, "a.rtf")) == "body remark"


def test_flat_formats():
    flat = f"""<?xml version='1.0'?><office:document {ODF}><office:body>
    <text:p>a<text:span>b</text:span></text:p><office:binary-data>QUJD</office:binary-data>
    </office:body></office:document>"""
    word = f"""<?xml version='1.0'?><w:wordDocument {OOXML}><w:body>
    {paragraph(run("a"), run("b"))}<w:binData>QUJD</w:binData></w:body></w:wordDocument>"""
    assert [extract(each.encode(), "a.doc").text for each in (flat, word)] == ["ab", "ab"]


def test_locked_odt_and_epub():
    manifest = {"META-INF/manifest.xml": "<m><encryption-data/></m>"}
    lock = {"META-INF/encryption.xml": '<e><CipherReference URI="book/chapter%200.xhtml"/></e>'}
    for data in (zipped.odf_of("text", "", "Pay", manifest), zipped.epub("Pay", ["x"], lock)):
        result = extract(data, "a")
        assert (result.title, result.text, causes(result)) == ("Pay", "", ["encrypted"])


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (rb"a{\footnote note}b{\header top}{\*\annotation remark}", "ab note top remark"),
        (rb"a{\deleted gone}{\v hidden}\v x\v0 b", "ab"),
        (rb"{\field{\*\fldinst HYPERLINK x}{\fldrslt shown}}", "shown"),
        (
            rb"{\shp{\*\shpinst{\sp{\sn wzDescription}{\sv alt}}{\shptxt box}}{\shprslt box}}",
            "alt box",
        ),
        (rb"{\pict\bin3 }}}0a0b}after{\*\unknown {x}\}}", "after"),
        (rb"\u1087?\uc2\u1088\'3f\'3f \uc0\u-10179\u-8704", "пр 😀"),
        (rb"{\fonttbl{\f1\fcharset128 Mincho;}}{\f1\'89\'ef\'95\\}\'e9", "会表é"),
        (rb"\ansicpg1251 \'e4\'e0", "да"),
        (rb"\ansicpg1251{\fonttbl\f0\fcharset0 A;}\f0\'e4\'e0", "да"),
        (rb"\ansicpg1251{\fonttbl\f0\fcharset0 A;\f1\fcharset204 A;}\f0\'e9\f1\'e4", "éд"),
        (rb"one\cell two\row opt\-ional\~\{x\}", "one two optional {x}"),
    ],
)
def test_rtf(body, text):
    result = extract(rb"{\rtf1\ansi " + body + b"}", "a.rtf")
    assert (words(result), result.warnings) == (text, [])


def test_rtf_properties():
    info = rb"{\upr{\title ??}{\*\ud{\title \u1076?\u1072?}}}{\creatim\yr2024\mo3\dy1}{\nofpages2}"
    result = extract(rb"{\rtf1{\info" + info + b"}x}", "a.rtf")
    assert (result.title, result.created.month, result.properties["pages"]) == ("да", 3, 2)


def test_rtf_object():
    fields = (b"Package\0", b"", b"", packaged(b"notes.txt", b"dragged in"))
    data = b"\1\5\0\0\2\0\0\0" + b"".join(struct.pack("<L", len(each)) + each for each in fields)
    result = extract(rb"{\rtf1{\object{\*\objdata %s}}}" % data.hex("\n", 30).encode(), "a.rtf")
    assert members(result) == {"notes.txt": "dragged in"}
