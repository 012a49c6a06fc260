"""Word's binary format (MS-DOC), from Word 2 to 2003.

The text is a list of pieces of the main stream: body, notes, headers, comments and text boxes, one
after another. Which characters are deleted or hidden is recorded apart, with their formatting.
"""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from stook.extract import drawings, pictures
from stook.extract.content import Content
from stook.extract.decoding import FONT_CODE_PAGES, code_page, likeliest
from stook.extract.fields import field_targets
from stook.extract.model import Unreadable
from stook.extract.ole import attach_storage
from stook.extract.reading import Reading
from stook.extract.storage import Storage
from stook.extract.summary import read_properties

_COMPLEX, _ENCRYPTED, _SECOND_TABLE, _WIDE = 0x4, 0x100, 0x200, 0x1000
_DELETED, _HIDDEN, _OBJECT = 0x0800, 0x083C, 0x6A03
_OLD_DELETED, _OLD_HIDDEN = 0x41, 0x5C  # in Word 6 and 95, and in a piece's short form
_ON = (b"\x01", b"\x81")  # the second is "unlike the style", which is what Word mostly writes
_MAY_BE_UNSEEN = re.compile(rb"[\x00\x3c]\x08[\x01\x81]")
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)
_PAGE = 512
_FIELD_MARKS = re.compile("([\x13\x14\x15])")
_NOT_STRUCTURE = re.compile("[^\x13\x14\x15\r\x07]+")
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f]")
_CONTROL_BYTES = re.compile(b"[\0-\x1f]")
_SHOWN_AS = {"\r": "\n", "\v": "\n", "\f": "\n", "\x0e": "\n", "\x07": "\t", "\x1e": "-"}


class _Piece(NamedTuple):
    start: int
    end: int
    wide: bool
    unseen: bool = False


def read(content: Content, out: Reading) -> None:
    root = content.view(Storage.of)
    read_properties(root, out)
    stream = root.read("worddocument")
    version, flags = struct.unpack_from("<2xH6xH", stream)
    if flags & _ENCRYPTED:
        raise Unreadable.encrypted()
    modern = version >= 0xC0
    table = root.read("1table" if flags & _SECOND_TABLE else "0table") if modern else stream
    document = _Document(stream, table, modern, out)
    out.write(document.text(flags))
    with out.part("its pictures"):
        inline = _without(root.read("data"), document.unseen_objects)
        out.write(drawings.labels(inline))
        out.write(drawings.labels(table))
        pictures.read_stored(inline, out)
        pictures.read_stored(stream, out)
    unseen = {f"_{number}" for number in document.unseen_objects}
    for pool in root.storages("objectpool"):
        for storage in pool.storages():
            if storage.name not in unseen:
                attach_storage(storage, out)


def read_bare(content: Content, out: Reading) -> None:
    """Word 2 did not use a compound file. Its quick saves and revisions are not interpreted."""
    flags, start, end = struct.unpack_from("<10xH12xLL", content.data)
    if flags & _ENCRYPTED:
        raise Unreadable.encrypted()
    if flags & _COMPLEX:
        raise Unreadable("unknown", "it was quick-saved by Word 2", "save it in a newer format")
    out.write(_shown(content.data[start:end].decode("cp1252", "ignore").replace("\r\n", "\r")))


class _Document:
    def __init__(self, stream: bytes, table: bytes, modern: bool, out: Reading) -> None:
        self._stream = stream
        self._table = table
        self._modern = modern
        self._out = out
        self.unseen_objects: set[int] = set()  # an object's number, or a picture's place

    def text(self, flags: int) -> str:
        stream, unseen = self._stream, sorted(set(self._unseen_ranges()))
        pieces = list(self._pieces(flags))
        if not pieces or sum(piece.end - piece.start for piece in pieces) > 8 * len(stream):
            raise Unreadable("damaged", "its list of text pieces is broken", "restore it")
        if any(piece.end > len(stream) for piece in pieces):
            self._out.warn("damaged", "some of its text is missing", "restore it")
        codec = "cp1252" if self._modern else self._old_codec(pieces)
        ends = [end for _, end in unseen]
        texts = []
        for at, end, wide, all_unseen in pieces:
            number = bisect_right(ends, at)
            while at < end:
                first, last = unseen[number] if number < len(unseen) else (end, end)
                inside = first <= at
                stop = max(at, min(end, last if inside else first))
                text = stream[at:stop].decode("utf-16-le" if wide else codec, "ignore")
                texts.append(_NOT_STRUCTURE.sub("", text) if inside or all_unseen else text)
                at, number = stop, number + inside
        text = "".join(texts)
        if links := self._out.links():
            links.targets += field_targets(text)
        return _shown(text)

    def _structure(self, modern_at: int, old_at: int) -> bytes:
        """The header has the place and size of each."""
        start, size = struct.unpack_from("<LL", self._stream, modern_at if self._modern else old_at)
        return self._table[start : start + size]

    def _pieces(self, flags: int) -> Iterator[_Piece]:
        wide = bool(flags & _WIDE)
        if not self._modern and not flags & _COMPLEX:
            start, *lengths = struct.unpack_from("<24xL24x8L", self._stream)
            yield _Piece(start, start + sum(lengths) * (1 + wide), wide)
            return
        data, at, changes = self._structure(418, 352), 0, []
        while data[at : at + 1] == b"\1":  # formatting that quick saves have applied to pieces
            size = struct.unpack_from("<H", data, at + 1)[0]
            changes.append(self._hides(data[at + 3 : at + 3 + size]))
            at += 3 + size
        count = (struct.unpack_from("<L", data, at + 1)[0] - 4) // 12
        bounds = struct.unpack_from(f"<{count + 1}L", data, at + 5)
        for number in range(count):
            start, change = struct.unpack_from("<2xLH", data, at + 9 + 4 * count + 8 * number)
            if self._modern:
                wide = not start & 1 << 30
                start = start if wide else (start ^ 1 << 30) // 2
            if change & 1:
                unseen = change >> 1 < len(changes) and changes[change >> 1]
            else:
                unseen = change >> 1 & 0x7F in (_OLD_DELETED, _OLD_HIDDEN) and bool(change & 0x100)
            length = max(0, bounds[number + 1] - bounds[number])
            yield _Piece(start, start + length * (1 + wide), wide, unseen)

    def _unseen_ranges(self) -> Iterator[tuple[int, int]]:
        index, width = self._structure(250, 184), 4 if self._modern else 2
        count = max(0, len(index) - 4) // (4 + width)
        places = range(4 * count + 4, 4 * count + 4 + width * count, width)
        for number in {int.from_bytes(index[at : at + width], "little") for at in places}:
            page = self._stream[number * _PAGE : (number + 1) * _PAGE]
            if len(page) < _PAGE or page[-1] > 101:
                continue
            if self._modern and not _MAY_BE_UNSEEN.search(page):
                continue
            runs = page[-1]
            bounds = struct.unpack_from(f"<{runs + 1}L", page)
            for run, half in enumerate(page[4 * runs + 4 : 5 * runs + 4]):
                if half and self._hides(page[2 * half + 1 : 2 * half + 1 + page[2 * half]]):
                    yield bounds[run], bounds[run + 1]

    def _hides(self, formatting: bytes) -> bool:
        if not self._modern:  # sorted by code, so that a deletion comes first
            return formatting[1:2] in _ON and formatting[0] in (_OLD_DELETED, _OLD_HIDDEN)
        values, at = {}, 0
        while at + 2 < len(formatting):
            code = formatting[at] | formatting[at + 1] << 8
            size = _OPERAND_SIZES[code >> 13] or 1 + formatting[at + 2]
            values[code] = formatting[at + 2 : at + 2 + size]
            at += 2 + size
        hides = values.get(_DELETED) in _ON or values.get(_HIDDEN) in _ON
        if hides and _OBJECT in values:
            self.unseen_objects.add(int.from_bytes(values[_OBJECT], "little"))
        return hides

    def _old_codec(self, pieces: list[_Piece]) -> str:
        """Before Unicode, text was in the code page of its font."""
        fonts, at, codecs = self._structure(0, 208), 2, []
        while at + 5 <= len(fonts):
            if page := FONT_CODE_PAGES.get(fonts[at + 4]):
                codecs.append(code_page(page))
            at += fonts[at] + 1
        sample = b"".join(self._stream[piece.start : piece.end] for piece in pieces)
        return likeliest(_CONTROL_BYTES.sub(b" ", sample), [*codecs, "cp1252"])


def _without(data: bytes, places: set[int]) -> bytes:
    """The data stream less some pictures. Each starts with its size, and that of its header."""
    kept, at = [], 0
    for place in sorted(places):
        if place >= at and data[place + 4 : place + 6] == b"\x44\0":
            kept.append(data[at:place])
            at = place + int.from_bytes(data[place : place + 4], "little")
    return b"".join([*kept, data[at:]])


def _shown(text: str) -> str:
    """A field is a begin mark, its code, a separator, what it shows, and an end mark."""
    kept = []
    fields: list[bool] = []  # for each open one, whether it is still in its code
    codes = 0
    for part in _FIELD_MARKS.split(text):
        if part == "\x13":
            fields.append(True)
            codes += 1
        elif part in ("\x14", "\x15"):
            if fields:
                codes -= fields.pop()
                fields += [False] * (part == "\x14")
        elif not codes:
            kept.append(part)
        elif "\r" in part and len(part) > 2000:  # no code is like this: its end mark was lost
            kept.append(part.partition("\r")[2])
            fields, codes = [], 0
    text = "".join(kept)
    for mark, shown in _SHOWN_AS.items():
        text = text.replace(mark, shown)
    return _CONTROLS.sub("", text).strip()
