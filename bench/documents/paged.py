"""RTF and PDF."""

import textwrap
import zlib
from collections.abc import Sequence

from bench.documents.plain import AUTHOR, cells

_LINES_A_PAGE = 50


def rtf(title: str, paragraphs: Sequence[str]) -> bytes:
    def escape(text: str) -> str:
        plain = (c if c.isascii() and c not in "\\{}" else f"\\u{ord(c)}?" for c in text)
        return "".join(plain)

    body = "".join(
        "\\pard\\plain\\sa200\\fs22 "
        + "".join(f"{{\\lang1033\\cf0 {escape(run)} }}" for run in cells(text))
        + "\\par\n"
        for text in paragraphs
    )
    return (
        "{\\rtf1\\ansi\\ansicpg1252\\deff0{\\fonttbl{\\f0\\fswiss\\fcharset0 Arial;}}"
        f"{{\\info{{\\title {escape(title)}}}{{\\author {AUTHOR}}}}}\n{body}}}"
    ).encode()


def pdf(title: str, paragraphs: Sequence[str]) -> bytes:
    lines = [line for text in paragraphs for line in textwrap.wrap(text, 90)]
    starts = range(0, len(lines), _LINES_A_PAGE)
    return pdf_of([text_page(lines[start : start + _LINES_A_PAGE]) for start in starts], title)


def text_page(lines: Sequence[str]) -> bytes:
    shown = (b"<%s> '" % line.encode("cp1252").hex().encode() for line in lines)
    return b"BT /F1 11 Tf 14 TL 60 790 Td\n" + b"\n".join(shown) + b"\nET"


def pdf_of(
    pages: Sequence[bytes],
    title: str = "",
    catalog: bytes = b"",
    page: bytes = b"",
    extra: Sequence[bytes] = (),
) -> bytes:
    """`catalog` and `page` are more entries for those; `extra` objects are numbered from 5."""
    first = 5 + len(extra)
    kids = b" ".join(b"%d 0 R" % (first + 2 * number) for number in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog,
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        b"<</Title<feff%s>/Author(%s)/CreationDate(D:20240301093000+01'00')>>"
        % (title.encode("utf-16-be").hex().encode(), AUTHOR.encode()),
        *extra,
    ]
    for content in pages:
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F1 3 0 R>>>>"
            b"/Contents %d 0 R%s>>" % (len(objects) + 2, page)
        )
        objects.append(stream(zlib.compress(content), b"/Filter/FlateDecode"))
    return assemble(objects, b"/Info 4 0 R")


def stream(data: bytes, entries: bytes = b"") -> bytes:
    return b"<</Length %d%s>>\nstream\n%s\nendstream" % (len(data), entries, data)


def assemble(objects: Sequence[bytes], trailer: bytes) -> bytes:
    file, table = bytearray(b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"), b"0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    ending = b"xref\n0 %d\n%strailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n"
    return bytes(file) + ending % (size, table, size, trailer, len(file))
