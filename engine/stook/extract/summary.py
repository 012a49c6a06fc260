"""The property sets of a compound file (MS-OLEPS), in the code page that each one states."""

import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from stook.extract.decoding import code_page
from stook.extract.model import Value
from stook.extract.reading import Reading
from stook.extract.storage import Storage

_SETS = {
    "\x05summaryinformation": {
        2: "title",
        3: "subject",
        4: "author",
        5: "keywords",
        6: "description",
        8: "last-modified-by",
        12: "created",
        13: "modified",
        14: "pages",
    },
    "\x05documentsummaryinformation": {2: "category", 7: "pages", 14: "manager", 15: "company"},
}
_SHORT, _LONG, _STRING, _WIDE_STRING, _TIME = 2, 3, 30, 31, 64


def read_properties(root: Storage, out: Reading) -> None:
    for stream, names in _SETS.items():
        try:
            data = root.read(stream)
            sections = struct.unpack_from("<L", data, 24)[0]
            for number in range(min(sections, 2)):
                start = struct.unpack_from("<L", data, 44 + 20 * number)[0]
                # The second section has the user's own properties, and a dictionary of their names.
                for name, value in _section(data[start:], None if number else names):
                    out.set(name, value or None)
        except struct.error:
            continue  # Office opens such a file without complaint, and no text is lost


def file_time(ticks: int) -> datetime | None:
    if not 0 < ticks < 1 << 61:
        return None
    return datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)


def _section(data: bytes, names: dict[int, str] | None) -> Iterator[tuple[str, Value | None]]:
    count = min(struct.unpack_from("<L", data, 4)[0], 1000)
    offsets = dict(struct.iter_unpack("<2L", data[8 : 8 + 8 * count]))
    codec = code_page(struct.unpack_from("<H", data, offsets[1] + 4)[0] if 1 in offsets else 1252)
    if names is None:
        names = _dictionary(data, offsets[0], codec) if 0 in offsets else {}
    for key, name in names.items():
        if key in offsets and not name.startswith("_"):
            kind, number = struct.unpack_from("<H2xL", data, offsets[key])
            start = offsets[key] + 8
            if kind == _STRING:
                yield name, _string(data[start : start + number], codec)
            elif kind == _WIDE_STRING:
                yield name, _string(data[start : start + 2 * number], "utf-16-le")
            elif kind in (_SHORT, _LONG):
                yield name, struct.unpack_from("<h" if kind == _SHORT else "<l", data, start - 4)[0]
            elif kind == _TIME:
                yield name, file_time(struct.unpack_from("<Q", data, start - 4)[0])


def _dictionary(data: bytes, at: int, codec: str) -> dict[int, str]:
    names = {}
    count = min(struct.unpack_from("<L", data, at)[0], 1000)
    at += 4
    for _ in range(count):
        key, size = struct.unpack_from("<2L", data, at)
        if codec == "utf-16-le":
            size = 2 * (size + size % 2)
        names[key] = _string(data[at + 8 : at + 8 + size], codec)
        at += 8 + size
    return names


def _string(data: bytes, codec: str) -> str:
    return data.decode(codec, "replace").partition("\0")[0]
