"""Applies a writer's replacements, deletions and permission changes to the newest commit."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from stook.access import ANYONE, Access
from stook.errors import DocumentError
from stook.index.segment import LiveSegment, address_hash
from stook.index.writing.access_file import rewrite_permissions
from stook.index.writing.builder import Built
from stook.index.writing.sections import TIE_KEY, column

WITHOUT_ACCESS = 1
"""Set in the sequence number of a document that was added with no Access of its own."""

Hashes = NDArray[np.uint64]


class Change(NamedTuple):
    """Done to what has this address, or is a member of it, and was added before `sequence`."""

    sequence: int
    url: str
    access: Access | None
    """None deletes."""


def refuse_to_open_up(url: str, old: Access) -> None:
    if old != ANYONE:
        raise DocumentError(
            f"{url} is restricted, and replacing it without `access` would show it to anyone. "
            'Give its access, or stook.Access.of(allow=["anyone"]) if that is meant'
        )


class _Edit:
    """What is to change in one segment."""

    def __init__(self, live: LiveSegment, sequences: NDArray[np.uint64] | None = None) -> None:
        self.live = live
        self.sequences = sequences
        self.deleted = BitMap()
        self.changed: dict[int, Access] = {}
        self.hashes = column(live.segment.file, "tie_keys", TIE_KEY)["address_hash"]

    def sequence_of(self, doc: int) -> int:
        return -1 if self.sequences is None else int(self.sequences[doc])

    def access_of(self, doc: int) -> Access | None:
        if doc in self.deleted:
            return None
        return self.changed.get(doc) or self.live.permissions.access_of(doc)

    def docs_with(self, wanted: Hashes) -> NDArray[np.uint32]:
        """The documents whose address has one of these hashes, which ascend."""
        order = column(self.live.segment.file, "address_order", "<u4")
        if 64 * len(wanted) < len(order):
            found = [doc for one in wanted.tolist() for doc in self.live.segment.with_hash(one)]
            return np.unique(np.array(found, np.uint32))
        hashes = self.hashes[order]
        return np.sort(order[wanted.take(np.searchsorted(wanted, hashes), mode="clip") == hashes])

    def applied(self, folder: Path) -> LiveSegment:
        if not self.deleted and not self.changed:
            return self.live
        changed = {doc: access.gates for doc, access in self.changed.items()}
        return rewrite_permissions(folder, self.live, self.deleted.to_array(), changed)


def apply_changes(
    folder: Path, old: Sequence[LiveSegment], new: Sequence[Built], changes: Sequence[Change]
) -> list[LiveSegment]:
    edits = [_Edit(live) for live in old] + [_Edit(*built) for built in new]
    # Going through the events in order, this is the live document with each address.
    holders: dict[str, tuple[_Edit, int]] = {}
    events: list[tuple[Change, tuple[_Edit, int] | None]] = [(change, None) for change in changes]
    contested = _contested(edits[: len(old)], edits[len(old) :], changes)
    for edit in edits:
        for doc in edit.docs_with(contested).tolist():
            url = edit.live.segment.label(doc).url
            if edit.sequences is not None:
                events.append((Change(edit.sequence_of(doc), url, None), (edit, doc)))
            elif edit.access_of(doc):
                holders[url] = edit, doc
    with_members = [edit for edit in edits if edit.live.segment.reader.has_keywords()]

    def targets(url: str) -> Iterator[tuple[_Edit, int]]:
        if url in holders:
            yield holders[url]
        for edit in with_members:
            yield from ((edit, doc) for doc in edit.live.segment.members(url))

    for (sequence, url, access), added in sorted(events, key=lambda event: event[0].sequence):
        for edit, doc in targets(url):
            if edit.sequence_of(doc) >= sequence or not (before := edit.access_of(doc)):
                continue
            if sequence & WITHOUT_ACCESS:
                refuse_to_open_up(url, before)
            if access is None:
                edit.deleted.add(doc)
            elif access != before:
                edit.changed[doc] = access
        if added:
            holders[url] = added
    return [edit.applied(folder) for edit in edits]


def _contested(old: Sequence[_Edit], new: Sequence[_Edit], changes: Sequence[Change]) -> Hashes:
    """The hashes of the addresses that are changed, or added and already there, in order."""
    added = np.concatenate([np.empty(0, np.uint64), *(edit.hashes for edit in new)])
    added.sort()
    named = [address_hash(change.url.encode("utf-8", "replace")) for change in changes]
    parts = [np.array(named, np.uint64), added[1:][added[1:] == added[:-1]]]
    parts += [edit.hashes[edit.docs_with(added)] for edit in old]
    return np.sort(np.concatenate(parts))
