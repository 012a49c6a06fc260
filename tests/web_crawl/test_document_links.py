"""Links in files other than pages."""

import io
import zipfile

import pytest

from stook.extract import Options, extract, is_stale
from stook.extract.fields import moniker_targets

ALL = Options(links="all")
URL = "https://example.org/a?b=1"


def zipped(parts):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return data.getvalue()


def docx(body="", links=""):
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "word/document.xml": f"<document><p><t>text</t>{body}</p></document>",
            "word/_rels/document.xml.rels": f"<Relationships>{links}</Relationships>",
        }
    )


def odf(kind, body):
    mimetype = f"application/vnd.oasis.opendocument.{kind}"
    return zipped({"mimetype": mimetype, "content.xml": f"<document>{body}</document>"})


def pdf(annotations="", text=""):
    stream = f"BT /F 9 Tf 9 9 Td ({text}) Tj ET"
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    return f"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 99]/Annots[{annotations}]{font}/Contents 4 0 R>>
endobj
4 0 obj<</Length {len(stream)}>>stream\n{stream}\nendstream endobj
trailer<</Root 1 0 R>>""".encode()


FILES = {
    "relationship.docx": docx(
        links=f'<Relationship Type="x/hyperlink" Target="{URL}" TargetMode="External"/>'
    ),
    "field.docx": docx(f'<instrText>HYPER</instrText><instrText>LINK "{URL}"</instrText>'),
    "a.odt": odf("text", f'<p><a href="{URL}">here</a></p>'),
    "a.ods": odf("spreadsheet", f'<table-row><p><a href="{URL}">here</a></p></table-row>'),
    "a.rtf": rf'{{\rtf1{{\field{{\*\fldinst HYPERLINK "{URL}"}}{{\fldrslt here}}}}}}'.encode(),
    "annotation.pdf": pdf(f"<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({URL})>>>>"),
    "written.pdf": pdf(text=f"See {URL}."),
}


@pytest.mark.parametrize("name", FILES)
def test_links_are_collected_on_request(name):
    assert extract(FILES[name], name, ALL).links.targets == [URL]
    plain = extract(FILES[name], name, Options(links="pages"))
    assert plain.links is None
    assert is_stale(plain.recipe, ALL)


def test_excel_s_binary_links():
    address = f"{URL}\0".encode("utf-16-le")
    moniker = bytes.fromhex("e0c9ea79f9bace118c8200aa004ba90b") + len(address).to_bytes(4, "little")
    assert moniker_targets(b"before" + moniker + address + b"after") == [URL]


def test_a_member_s_links_are_not_its_container_s():
    assert extract(zipped({"a.html": f'<a href="{URL}">'}), "a.zip", ALL).links is None
