"""Excel's binary format. The library reads cells and comments; this adds what floats over them."""

import re
import struct
from collections.abc import Iterator

from stook.extract import drawings, oxide, pictures
from stook.extract.content import Content
from stook.extract.decoding import code_page
from stook.extract.fields import moniker_targets
from stook.extract.ole import attach_storage
from stook.extract.reading import Reading
from stook.extract.storage import Storage
from stook.extract.summary import read_properties

_HEADER, _FOOTER, _CONTINUE, _CODE_PAGE, _OBJECT = 0x14, 0x15, 0x3C, 0x42, 0x5D
_DRAWING, _TEXT_OBJECT, _BEGIN, _END = 0xEC, 0x1B6, 0x809, 0x0A
_WANTED = frozenset((_HEADER, _FOOTER, _CONTINUE, _CODE_PAGE, _OBJECT, _DRAWING, _TEXT_OBJECT))
_PICTURES = 0xEB
_WANTED |= {_BEGIN, _END, _PICTURES}
_COMMENT = b"\x19\0"
_RECORD = struct.Struct("<HH")
_STYLE_CODE = re.compile(r'&(?:(&)|"[^"]*"|\d+|K[0-9A-Fa-f+-]{6}|[BIUESXYOH])')
_FIELD_CODE = re.compile(r"&[A-Z]")


def read(content: Content, out: Reading) -> None:
    root = content.view(Storage.of)
    read_properties(root, out)
    oxide.write_text(content.data, "xls", out)
    with out.part("its headers and text boxes"):
        for text in _floating_text(root.read("workbook") or root.read("book"), out):
            out.write(text)
    if links := out.links():
        links.targets += moniker_targets(root.read("workbook"))
    for storage in root.storages("mbd"):
        attach_storage(storage, out)


def read_bare(content: Content, out: Reading) -> None:
    """Before Excel 5 the records were not in a compound file."""
    oxide.write_text(content.data, "xls", out)


def _floating_text(book: bytes, out: Reading) -> Iterator[str]:
    unicode = book[4:6] == b"\0\x06"  # Excel 97 and later
    codec = "cp1252"
    margins: dict[str, None] = {}
    drawing, stored = [], []
    continued = 0
    unfinished = 0
    box, owed, comment = "", 0, False
    for kind, body in _records(book):
        continued = continued if kind == _CONTINUE else kind
        if continued == _PICTURES:
            stored.append(body)
        elif kind in (_BEGIN, _END):
            unfinished += 1 if kind == _BEGIN else -1
        elif kind == _CONTINUE:
            if owed > 0:
                piece = _characters(body, owed)
                box, owed = box + piece, owed - len(piece.encode("utf-16-le")) // 2
                if owed <= 0:
                    yield box
        elif kind == _TEXT_OBJECT:
            box, owed = "", 0 if comment else int.from_bytes(body[10:12], "little")
        elif kind == _OBJECT:
            comment = body[4:6] == _COMMENT
        elif kind == _DRAWING:
            drawing.append(body)
        elif kind == _CODE_PAGE:
            codec = code_page(int.from_bytes(body, "little"))
        elif body:
            codes = (
                _characters(body[2:], len(body)) if unicode else body[1:].decode(codec, "replace")
            )
            plain = _STYLE_CODE.sub(lambda code: "\0" if code[1] else "", codes)
            margins[_FIELD_CODE.sub(" ", plain).replace("\0", "&").strip()] = None
    if unfinished > 0:
        out.warn("damaged", "a sheet breaks off, so some of it is lost", "restore it")
    yield from margins
    yield drawings.labels(b"".join(drawing))
    pictures.read_stored(b"".join(stored), out)


def _records(book: bytes) -> Iterator[tuple[int, bytes]]:
    at, end, unpack = 0, len(book) - 4, _RECORD.unpack_from
    wanted = False  # a continuation goes with the record before it
    while at <= end:
        kind, size = unpack(book, at)
        at += 4 + size
        if kind != _CONTINUE:
            wanted = kind in _WANTED
        if wanted:
            yield kind, book[at - size : at]


def _characters(body: bytes, count: int) -> str:
    """A flag for one or two bytes a character, and then the characters."""
    if body[:1] == b"\0":
        return body[1 : 1 + count].decode("latin-1")
    return body[1 : 1 + 2 * count].decode("utf-16-le", "replace")
