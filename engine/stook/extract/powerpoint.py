"""PowerPoint's binary format (MS-PPT).

A quick save appends to the file and leaves the old slides in it, so only the objects that the
newest edit refers to are read.
"""

import io
import struct
import zlib
from collections.abc import Iterator

from stook.extract import drawings, pictures
from stook.extract.content import Content
from stook.extract.model import Unreadable
from stook.extract.ole import attach_object
from stook.extract.reading import Reading
from stook.extract.storage import Storage
from stook.extract.summary import read_properties

_HEADER = struct.Struct("<HHL")
_DOCUMENT, _SLIDE_ATOM, _SLIDE_ENTRY, _OBJECT_LIST = 1000, 1007, 1011, 1033
_PLACEHOLDER, _TEXT_TYPE, _WIDE_TEXT, _NARROW_TEXT, _STRING = 3011, 3999, 4000, 4008, 4026
_OBJECT, _MARGINS, _SLIDE_LIST, _EDIT, _TAG_DATA, _COMMENT = 4035, 4057, 4080, 4085, 5003, 12000
_SHAPE, _DIRECTORY, _FIELDS = 0xF004, 6002, (4056, 4087, 4088, 4089, 4090, 4117)
_HYPERLINK = 4055
_SLIDES, _MASTERS, _NOTES = 0, 1, 2
_ENCRYPTED = b"\xdf\xc4\xd1\xf3"
_PROMPT_TYPES = b"\0\1\2\5\6\7\x08"  # titles, bodies and notes
_BREAKS = str.maketrans("\r\v", "\n\n")

Record = tuple[int, int, int, int]  # type, instance, start and end of its body


def read(content: Content, out: Reading) -> None:
    root = content.view(Storage.of)
    read_properties(root, out)
    root = next(root.storages("pp97_dualstorage"), root)
    user = root.read("current user")
    if user[12:16] == _ENCRYPTED or "encryptedsummary" in root:
        raise Unreadable.encrypted()
    _Presentation(root.read("powerpoint document"), out).read(user)
    with out.part("its pictures"):
        pictures.read_stored(root.read("pictures"), out)


class _Presentation:
    def __init__(self, data: bytes, out: Reading) -> None:
        self._data = data
        self._out = out
        self._places: dict[int, int] = {}

    def read(self, user: bytes) -> None:
        out = self._out
        document = self._newest_document(user)
        # For each list, its pages: their number in the directory, their id, and their outline text.
        pages: dict[int, list[tuple[int, int, list[str]]]] = {_SLIDES: [], _MASTERS: [], _NOTES: []}
        margins: list[str] = []
        objects = []
        for kind, instance, start, end in self._records(*document[2:]):
            if kind == _SLIDE_LIST and instance in pages:
                for record in self._records(start, end):
                    if record[0] == _SLIDE_ENTRY:
                        number, id = struct.unpack_from("<L8xL", self._data, record[2])
                        pages[instance].append((number, id, []))
                    elif record[0] in (_WIDE_TEXT, _NARROW_TEXT) and pages[instance]:
                        pages[instance][-1][2].append(self._string(record))
            elif kind == _MARGINS:
                margins += self._texts(start, end, kind)
            elif kind == _OBJECT_LIST:
                objects += [self._number(at + 16) for at in self._find(start, end, _OBJECT)]
                if links := out.links():
                    links.targets += self._link_targets(start, end)
        out.properties["pages"] = len(pages[_SLIDES])
        masters = set()
        for number, _, outline in pages[_SLIDES] + pages[_NOTES]:
            out.write("\n".join(outline))
            with out.part("a slide"):
                _, _, start, end = self._object(number)
                if self._record(start)[0] == _SLIDE_ATOM:
                    masters.add(self._number(start + 20))
                self._write_page(start, end, master=False)
        for number, id, _ in pages[_MASTERS]:
            if id in masters:
                with out.part("a master slide"):
                    self._write_page(*self._object(number)[2:], master=True)
        out.write("\n".join(dict.fromkeys(margins)))
        for number in dict.fromkeys(objects):
            with out.part("an embedded object"):
                self._attach(number)

    def _link_targets(self, start: int, end: int) -> Iterator[str]:
        for kind, _, first, last in self._records(start, end):
            if kind == _HYPERLINK:
                for record in self._records(first, last):
                    if record[:2] == (_STRING, 1):  # the others are its label and its anchor
                        yield self._string(record)

    def _newest_document(self, user: bytes) -> Record:
        edits = [int.from_bytes(user[16:20], "little")]
        if edits[0] + 8 > len(self._data) or self._record(edits[0])[0] != _EDIT:
            edits = [
                start - 8
                for kind, _, start, _ in self._records(0, len(self._data))
                if kind == _EDIT
            ]
        if not edits:
            detail = "it is from PowerPoint 95 or earlier, or has lost its directory"
            raise Unreadable("unknown", detail, "save it in a newer format")
        at, seen = edits[-1], set()
        while at and at not in seen:
            seen.add(at)
            kind, _, place, end = self._record(self._number(at + 20))
            while kind == _DIRECTORY and place < end:
                count, first = divmod(self._number(place), 1 << 20)
                for number, offset in enumerate(
                    struct.unpack_from(f"<{count}L", self._data, place + 4)
                ):
                    self._places.setdefault(first + number, offset)
                place += 4 + 4 * count
            at = self._number(at + 16)
        document = self._object(self._number(edits[-1] + 24))
        if document[0] != _DOCUMENT:
            raise Unreadable("damaged", "its directory does not lead to its slides", "restore it")
        return document

    def _write_page(self, start: int, end: int, master: bool) -> None:
        self._out.spend(end - start)
        self._out.write("\n".join(self._texts(start, end, 0, master)))
        self._out.write(drawings.labels(self._data[start:end]))

    def _texts(self, start: int, end: int, parent: int, master: bool = False) -> list[str]:
        texts: list[str] = []
        for record in self._records(start, end):
            kind, instance, first, last = record
            if kind in (_WIDE_TEXT, _NARROW_TEXT):
                texts.append(self._string(record))
            elif kind == _STRING:
                if parent == _MARGINS or (parent == _COMMENT and instance < 2):
                    texts.append(self._string(record))
            elif kind in _FIELDS:  # an asterisk stands in for a date or a slide's number
                texts[-1:] = [text.replace("*", "") for text in texts[-1:]]
            elif kind == _TEXT_TYPE:
                if master and self._data[first] in _PROMPT_TYPES:
                    break
            elif kind == _TAG_DATA or self._data[first - 8] & 0xF == 0xF:
                prompt = master and kind == _SHAPE and self._find(first, last, _PLACEHOLDER)
                texts += [] if prompt else self._texts(first, last, kind, master)
        return texts

    def _attach(self, number: int) -> None:
        _, compressed, start, end = self._object(number)
        data = self._data[start:end]
        if compressed:
            limit = self._out.options.limits.size
            inflated = zlib.decompressobj().decompress(data[4:], limit + 1)
            data = b"".join(self._out.chunks(io.BytesIO(inflated)))
        attach_object(f"object {number}", data, self._out)

    def _find(self, start: int, end: int, wanted: int) -> list[int]:
        found = []
        for kind, _, first, last in self._records(start, end):
            if kind == wanted:
                found.append(first)
            elif self._data[first - 8] & 0xF == 0xF:
                found += self._find(first, last, wanted)
        return found

    def _records(self, at: int, end: int) -> Iterator[Record]:
        data, unpack = self._data, _HEADER.unpack_from
        while at + 8 <= end:
            header, kind, size = unpack(data, at)
            at += 8 + size
            yield kind, header >> 4, at - size, at if at < end else end

    def _record(self, at: int) -> Record:
        header, kind, size = _HEADER.unpack_from(self._data, at)
        return kind, header >> 4, at + 8, min(at + 8 + size, len(self._data))

    def _object(self, number: int) -> Record:
        if number not in self._places:
            raise Unreadable("damaged", "it is missing from the directory")
        return self._record(self._places[number])

    def _number(self, at: int) -> int:
        return int.from_bytes(self._data[at : at + 4], "little")

    def _string(self, record: Record) -> str:
        kind, _, start, end = record
        codec = "latin-1" if kind == _NARROW_TEXT else "utf-16-le"
        return self._data[start:end].decode(codec, "replace").translate(_BREAKS)
