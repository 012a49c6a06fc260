"""Compound files (OLE): the file system inside the old Office formats and Outlook messages."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any

import olefile

from stook.extract.content import Content
from stook.extract.model import Unreadable
from stook.extract.signatures import OLE

Tree = Mapping[str, "bytes | Tree"]

_SECTOR, _MINI_SECTOR = 4096, 64
_FREE, _END, _FAT_SECTOR = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD


class Storage:
    """A folder of streams and further storages. Names are given in lower case."""

    def __init__(self, file: Any, entry: Any, room: list[int]) -> None:
        self._file = file
        self._entry = entry
        self._room = room
        self.name: str = entry.name

    @classmethod
    def of(cls, content: Content) -> "Storage":
        file = olefile.OleFileIO(content.open())
        # Streams can be made to share sectors, and so to add up to far more than the file.
        return cls(file, file.root, [8 * content.size])

    def __contains__(self, name: str) -> bool:
        return name in self._entry.kids_dict

    def read(self, name: str) -> bytes:
        """Empty if there is no such stream."""
        entry = self._entry.kids_dict.get(name)
        if entry is None or entry.entry_type != olefile.STGTY_STREAM or not entry.size:
            return b""
        self._room[0] -= entry.size
        if self._room[0] < 0:
            raise Unreadable("damaged", "its streams are larger than the file itself")
        data: bytes = self._file._open(entry.isectStart, entry.size).getvalue()
        return data

    def storages(self, prefix: str = "") -> Iterator["Storage"]:
        for name, entry in sorted(self._entry.kids_dict.items()):
            if entry.entry_type == olefile.STGTY_STORAGE and name.startswith(prefix):
                yield Storage(self._file, entry, self._room)

    def tree(self) -> Tree:
        streams = {entry.name: self.read(name) for name, entry in self._entry.kids_dict.items()}
        return {**streams, **{storage.name: storage.tree() for storage in self.storages()}}


def pack(tree: Tree) -> bytes:
    """A compound file of its own, which is how an embedded document can be read like any other."""
    sectors, small = _Chains(_SECTOR), _Chains(_MINI_SECTOR)
    entries: list[bytes] = [b""]

    def add(items: list[tuple[str, bytes | Tree]]) -> int:
        """Siblings form a binary search tree; this gives the number of its root."""
        if not items:
            return _FREE
        middle = len(items) // 2
        name, value = items[middle]
        left, right = add(items[:middle]), add(items[middle + 1 :])
        if isinstance(value, bytes):
            start = (small if len(value) < _SECTOR else sectors).add(value)
            entries.append(_entry(name, 2, left, right, _FREE, start, len(value)))
        else:
            entries.append(_entry(name, 1, left, right, add_folder(value), 0, 0))
        return len(entries) - 1

    def add_folder(folder: Tree) -> int:
        return add(sorted(folder.items(), key=lambda item: (len(item[0]), item[0].upper())))

    top = add_folder(tree)
    entries[0] = _entry(
        "Root Entry", 5, _FREE, _FREE, top, sectors.add(small.data), len(small.data)
    )
    small_table = _table(small.links)
    small_start = sectors.add(small_table)
    directory = sectors.add(b"".join(entries))
    first = len(sectors.links)
    count = -(-first // (_SECTOR // 4 - 1))
    if count > 109:  # all that the header can list
        raise Unreadable("oversized", "an embedded object is larger than 400 MB")
    header = OLE + bytes(16) + struct.pack("<5H6x", 0x3E, 4, 0xFFFE, 12, 6)
    header += struct.pack("<5L", first - directory, count, directory, 0, _SECTOR)
    header += struct.pack("<4L", small_start, len(small_table) // _SECTOR, _END, 0)
    header += struct.pack("<109L", *range(first, first + count), *[_FREE] * (109 - count))
    return (
        header.ljust(_SECTOR, b"\0") + sectors.data + _table(sectors.links + [_FAT_SECTOR] * count)
    )


class _Chains:
    def __init__(self, unit: int) -> None:
        self.data = bytearray()
        self.links: list[int] = []
        self._unit = unit

    def add(self, data: bytes | bytearray) -> int:
        if not data:
            return _END
        start = len(self.links)
        self.data += data + bytes(-len(data) % self._unit)
        self.links += [*range(start + 1, len(self.data) // self._unit), _END]
        return start


def _table(links: list[int]) -> bytes:
    return struct.pack(f"<{len(links)}L", *links) + b"\xff" * (-4 * len(links) % _SECTOR)


def _entry(name: str, kind: int, left: int, right: int, child: int, start: int, size: int) -> bytes:
    label = name.encode("utf-16-le", "replace")[:62]
    return struct.pack(
        "<64sHBB3L36xLQ", label, len(label) + 2, kind, 1, left, right, child, start, size
    )
