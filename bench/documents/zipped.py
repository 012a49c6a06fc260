"""Office Open XML, OpenDocument, EPUB and archives."""

import io
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from html import escape

from bench.documents import plain
from bench.documents.plain import AUTHOR, cells

Parts = Mapping[str, str | bytes]

_SCHEMAS = "http://schemas.openxmlformats.org"
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPES = "application/vnd.openxmlformats-officedocument"
_OASIS = "urn:oasis:names:tc:opendocument:xmlns"
_DUBLIN_CORE = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
OOXML = (
    f'xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main" xmlns:a="{_SCHEMAS}/drawingml/2006/main" '
    f'xmlns:p="{_SCHEMAS}/presentationml/2006/main" xmlns:r="{_LINKS}" '
    f'xmlns:mc="{_SCHEMAS}/markup-compatibility/2006" xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
)
ODF = (
    " ".join(
        f'xmlns:{prefix}="{_OASIS}:{prefix.replace("draw", "drawing")}:1.0"'
        for prefix in (
            "office",
            "text",
            "table",
            "draw",
            "meta",
            "style",
            "presentation",
            "manifest",
        )
    )
    + f' {_DUBLIN_CORE} xmlns:svg="{_OASIS}:svg-compatible:1.0"'
)


def zip_of(parts: Parts) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in parts.items():
            method = zipfile.ZIP_STORED if name == "mimetype" else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name, (2024, 3, 1, 9, 30, 0)), data, method)
    return file.getvalue()


def tar_of(parts: Mapping[str, bytes], compression: str = "") -> bytes:
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}") as archive:
        for name, data in parts.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return file.getvalue()


def links(*targets: tuple[str, str]) -> str:
    """Relationships, as (kind, target), with the ids r0, r1 and so on."""
    listed = "".join(
        f'<Relationship Id="r{number}" Target="{target}" '
        f'Type="{kind if "/" in kind else f"{_LINKS}/{kind}"}"/>'
        for number, (kind, target) in enumerate(targets)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'


def ooxml(title: str, main: str, kind: str, parts: Parts) -> bytes:
    core = f"{_SCHEMAS}/package/2006/relationships/metadata/core-properties"
    return zip_of(
        {
            "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
            '<Default Extension="xml" ContentType="application/xml"/><Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Override PartName="/{main}" ContentType="{_TYPES}.{kind}.main+xml"/></Types>',
            "_rels/.rels": links(("officeDocument", main), (core, "docProps/core.xml")),
            "docProps/core.xml": f"<cp:coreProperties {_DUBLIN_CORE} "
            f'xmlns:cp="{_SCHEMAS}/package/2006/metadata/core-properties" '
            f'xmlns:dcterms="http://purl.org/dc/terms/"><dc:title>{escape(title)}</dc:title>'
            f"<dc:creator>{AUTHOR}</dc:creator>"
            "<dcterms:created>2024-03-01T08:30:00Z</dcterms:created></cp:coreProperties>",
            **parts,
        }
    )


def docx_of(body: str, title: str = "", parts: Parts | None = None) -> bytes:
    document = {"word/document.xml": f"<w:document {OOXML}><w:body>{body}</w:body></w:document>"}
    return ooxml(
        title, "word/document.xml", "wordprocessingml.document", {**document, **(parts or {})}
    )


def docx(title: str, paragraphs: Sequence[str]) -> bytes:
    run = '<w:r><w:rPr><w:sz w:val="22"/></w:rPr><w:t xml:space="preserve">{} </w:t></w:r>'
    runs = ("".join(run.format(escape(cell)) for cell in cells(text)) for text in paragraphs)
    return docx_of("".join(f"<w:p>{each}</w:p>" for each in runs), title)


def xlsx(title: str, paragraphs: Sequence[str], parts: Parts | None = None) -> bytes:
    strings: list[str] = []
    rows = ""
    for row, text in enumerate(paragraphs, 1):
        rows += f'<row r="{row}">'
        for column, cell in zip("ABCDEFGHIJKLMNOPQRSTUVWXY", cells(text), strict=False):
            rows += f'<c r="{column}{row}" t="s"><v>{len(strings)}</v></c>'
            strings.append(f"<si><t>{escape(cell)}</t></si>")
        rows += f'<c r="Z{row}"><v>{row * 12.5}</v></c></row>'
    book = {
        "xl/workbook.xml": f'<workbook {OOXML}><sheets><sheet name="Costs" sheetId="1" r:id="r0"/>'
        "</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": links(
            ("worksheet", "worksheets/sheet1.xml"), ("sharedStrings", "sharedStrings.xml")
        ),
        "xl/sharedStrings.xml": f"<sst {OOXML}>{''.join(strings)}</sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet {OOXML}><sheetData>{rows}</sheetData></worksheet>",
    }
    return ooxml(title, "xl/workbook.xml", "spreadsheetml.sheet", {**book, **(parts or {})})


def shape(text: str, placeholder: bool = False) -> str:
    return (
        '<p:sp><p:nvSpPr><p:cNvPr id="2" name="Shape"/><p:cNvSpPr/>'
        f"<p:nvPr>{'<p:ph/>' * placeholder}</p:nvPr></p:nvSpPr><p:spPr/><p:txBody><a:bodyPr/>"
        f"<a:p><a:r><a:t>{escape(text)}</a:t></a:r></a:p></p:txBody></p:sp>"
    )


def slide(shapes: str) -> str:
    return f"<p:sld {OOXML}><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:sld>"


def pptx(title: str, paragraphs: Sequence[str], parts: Parts | None = None) -> bytes:
    groups = [paragraphs[start : start + 3] for start in range(0, len(paragraphs), 3)]
    slides = {
        f"slides/slide{n}.xml": slide("".join(map(shape, each))) for n, each in enumerate(groups, 1)
    }
    order = "".join(f'<p:sldId id="{256 + n}" r:id="r{n}"/>' for n in range(len(slides)))
    deck = {
        "ppt/presentation.xml": f"<p:presentation {OOXML}><p:sldIdLst>{order}</p:sldIdLst>"
        "</p:presentation>",
        "ppt/_rels/presentation.xml.rels": links(*(("slide", name) for name in slides)),
        **{f"ppt/{name}": text for name, text in slides.items()},
    }
    return ooxml(
        title, "ppt/presentation.xml", "presentationml.presentation", {**deck, **(parts or {})}
    )


def odf_of(kind: str, body: str, title: str = "", parts: Parts | None = None) -> bytes:
    mimetype = f"application/vnd.oasis.opendocument.{kind}"
    entries = "".join(
        f'<manifest:file-entry manifest:full-path="{path}" manifest:media-type="{media}"/>'
        for path, media in (("/", mimetype), ("content.xml", "text/xml"), ("meta.xml", "text/xml"))
    )
    return zip_of(
        {
            "mimetype": mimetype,
            "META-INF/manifest.xml": f"<manifest:manifest {ODF}>{entries}</manifest:manifest>",
            "meta.xml": f"<office:document-meta {ODF}><office:meta>"
            f"<dc:title>{escape(title)}</dc:title><meta:initial-creator>{AUTHOR}"
            "</meta:initial-creator></office:meta></office:document-meta>",
            "content.xml": f"<office:document-content {ODF}><office:body><office:{kind}>{body}"
            f"</office:{kind}></office:body></office:document-content>",
            **(parts or {}),
        }
    )


def odt(title: str, paragraphs: Sequence[str]) -> bytes:
    runs = (
        " ".join(f"<text:span>{escape(run)}</text:span>" for run in cells(text))
        for text in paragraphs
    )
    return odf_of("text", "".join(f"<text:p>{each}</text:p>" for each in runs), title)


def ods(title: str, paragraphs: Sequence[str]) -> bytes:
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>"
    rows = ("".join(cell.format(escape(each)) for each in cells(text)) for text in paragraphs)
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    return odf_of("spreadsheet", f'<table:table table:name="Costs">{body}</table:table>', title)


def odp(title: str, paragraphs: Sequence[str]) -> bytes:
    page = (
        '<draw:page draw:master-page-name="Plain"><draw:frame><draw:text-box><text:p>{}</text:p>'
        "</draw:text-box></draw:frame></draw:page>"
    )
    return odf_of("presentation", "".join(page.format(escape(text)) for text in paragraphs), title)


def epub(title: str, paragraphs: Sequence[str], parts: Parts | None = None) -> bytes:
    starts = range(0, len(paragraphs), 10)
    items = "".join(f'<item id="c{n}" href="chapter%20{n}.xhtml"/>' for n in starts)
    spine = "".join(f'<itemref idref="c{n}"/>' for n in starts)
    return zip_of(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": "<container><rootfiles>"
            '<rootfile full-path="book/index.opf"/></rootfiles></container>',
            "book/index.opf": f'<package xmlns="http://www.idpf.org/2007/opf" {_DUBLIN_CORE}>'
            f"<metadata><dc:title>{escape(title)}</dc:title><dc:creator>{AUTHOR}</dc:creator>"
            f"</metadata><manifest>{items}</manifest><spine>{spine}</spine></package>",
            **{
                f"book/chapter {n}.xhtml": plain.html(title, paragraphs[n : n + 10]) for n in starts
            },
            **(parts or {}),
        }
    )


def _files(title: str, paragraphs: Sequence[str]) -> dict[str, bytes]:
    half = len(paragraphs) // 2
    return {
        "notes.txt": plain.txt(title, paragraphs[:half]),
        "reports/report.docx": docx(title, paragraphs[half:]),
    }


def archive(title: str, paragraphs: Sequence[str]) -> bytes:
    return zip_of(_files(title, paragraphs))


def tarball(title: str, paragraphs: Sequence[str]) -> bytes:
    return tar_of(_files(title, paragraphs), "gz")
