"""Windows metafiles (MS-EMF, MS-WMF): what pasted charts, tables and diagrams become."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from stook.extract.decoding import FONT_CODE_PAGES, code_page

_PLACEABLE = b"\xd7\xcd\xc6\x9a"
_WMF_HEADERS = (b"\1\0\x09\0", b"\2\0\x09\0")
_EMF_BITMAP, _EMF_NARROW_TEXT, _EMF_WIDE_TEXT = 81, 83, 84
_WMF_FONT, _WMF_TEXT, _WMF_SPACED_TEXT = 0x02FB, 0x0521, 0x0A32
_WMF_BITMAP_AT = {0x0B41: 26, 0x0F43: 28}
_HAS_BOX, _GLYPH_NUMBERS = 0x06, 0x10


class Run(NamedTuple):
    text: str
    x: int
    y: int
    width: int


def is_metafile(data: bytes) -> bool:
    return _is_emf(data) or data.startswith((_PLACEABLE, *_WMF_HEADERS))


def contents(data: bytes) -> tuple[str, list[bytes]]:
    """The text that it draws, and the bitmaps (without a file header)."""
    pieces, bitmaps, last = [], [], Run("", 0, 0, 0)
    for item in _emf(data) if _is_emf(data) else _wmf(data):
        if not isinstance(item, Run):
            bitmaps.append(item)
            continue
        # A word may be drawn in pieces, each starting where the last one ended.
        slack = last.width / (4 * len(last.text) or 1)
        if item.y != last.y:
            pieces.append("\n")
        elif not last.width or abs(item.x - last.x - last.width) > slack:
            pieces.append(" ")
        pieces.append(item.text)
        last = item
    return "".join(pieces).replace("\0", "").strip(), bitmaps


def _is_emf(data: bytes) -> bool:
    return data[:4] == b"\1\0\0\0" and data[40:44] == b" EMF"


def _records(data: bytes, at: int, emf: bool) -> Iterator[tuple[int, bytes]]:
    while at + 8 <= len(data):
        first, second = struct.unpack_from("<LL" if emf else "<LH", data, at)
        kind, size = (first, second) if emf else (second, 2 * first)
        if not 6 <= size <= len(data) - at:
            return
        yield kind, data[at : at + size]
        at += size


def _total(advances: bytes, code: str) -> int:
    whole = len(advances) - len(advances) % struct.calcsize(code)
    return sum(advance for (advance,) in struct.iter_unpack(code, advances[:whole]))


def _emf(data: bytes) -> Iterator[Run | bytes]:
    for kind, record in _records(data, 0, emf=True):
        if kind in (_EMF_NARROW_TEXT, _EMF_WIDE_TEXT) and len(record) >= 76:
            x, y, count, at, options, advances = struct.unpack_from("<36xllLLL16xL", record)
            if not options & _GLYPH_NUMBERS:
                codec, size = ("utf-16-le", 2) if kind == _EMF_WIDE_TEXT else ("cp1252", 1)
                text = record[at : at + size * count].decode(codec, "replace")
                width = advances and _total(record[advances : advances + 4 * count], "<l")
                yield Run(text, x, y, width)
        elif kind == _EMF_BITMAP and len(record) >= 80:
            header, header_size, pixels, size = struct.unpack_from("<48x4L", record)
            yield record[header : header + header_size] + record[pixels : pixels + size]


def _wmf(data: bytes) -> Iterator[Run | bytes]:
    codec = "cp1252"  # that of the newest font
    for kind, record in _records(data, 40 if data.startswith(_PLACEABLE) else 18, emf=False):
        if kind == _WMF_FONT and len(record) >= 24:
            codec = code_page(FONT_CODE_PAGES.get(record[19], 1252))
        elif kind == _WMF_TEXT and len(record) >= 12:
            count = int.from_bytes(record[6:8], "little")
            y, x = struct.unpack("<hh", record[-4:])
            yield Run(record[8 : 8 + count].decode(codec, "replace"), x, y, 0)
        elif kind == _WMF_SPACED_TEXT and len(record) >= 14:
            y, x, count, options = struct.unpack_from("<6xhhHH", record)
            if not options & _GLYPH_NUMBERS:
                rest = record[22 if options & _HAS_BOX else 14 :]
                width = _total(rest[count + count % 2 :][: 2 * count], "<h")
                yield Run(rest[:count].decode(codec, "replace"), x, y, width)
        elif kind in _WMF_BITMAP_AT:
            yield record[_WMF_BITMAP_AT[kind] :]
