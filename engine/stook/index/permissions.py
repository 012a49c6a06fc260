"""Reads a segment's access file: who may read each document, and which are deleted."""

from bisect import bisect_right
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from stook.access import Access, Entry, Gate, Viewer
from stook.index.files import File
from stook_ext.gates import Visible

SUFFIX = ".access"
DELETED = 0
"""The access number of a deleted document. Real ones count from 1."""

Gates = tuple[Gate, ...]


class Permissions:
    def __init__(self, path: Path) -> None:
        self.file = File(path)
        self.live = self.file.facts["live"]
        self._decoded: dict[int, Access] = {}

    @cached_property
    def sections(self) -> dict[str, memoryview]:
        return {name: self.file.read(name) for name in self.file.sections}

    @cached_property
    def restricts(self) -> bool:
        """Whether it has a live document that not everyone may read."""
        return self.visible_to(Viewer()).documents < self.live

    def visible_to(self, viewer: Viewer) -> Visible:
        return Visible(self.sections, viewer.key)

    def access_of(self, doc: int) -> Access | None:
        """None if the document is deleted."""
        runs = self.sections["runs"].cast("I")
        number = runs[4 * bisect_right(runs[::4], doc) + 1]
        if number == DELETED:
            return None
        if number not in self._decoded:
            self._decoded[number] = Access(self.gates_of(number))
        return self._decoded[number]

    def gates_of(self, number: int) -> Gates:
        return tuple(map(self._gate, self._list("access_offsets", "accesses", number - 1)))

    def _gate(self, gate: int) -> Gate:
        names = self._principals
        entries = self._list("gate_offsets", "gates", gate)
        return tuple([Entry(entry & 1 == 1, names[entry >> 1]) for entry in entries])

    def _list(self, offsets: str, items: str, index: int) -> memoryview:
        start, end = self.sections[offsets].cast("I")[index : index + 2]
        return self.sections[items][4 * start : 4 * end].cast("I")

    @cached_property
    def _principals(self) -> list[str]:
        names, offsets = self.sections["principals"], self.sections["principal_offsets"].cast("I")
        return [str(names[start:end], "utf-8") for start, end in pairwise(offsets)]
