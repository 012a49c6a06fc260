"""Decides which segments to merge."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from stook.index.segment import LiveSegment
from stook_ext.terms import MOST_DOCUMENTS

# Each tier's segments are this many times the size of those below, and this many make a merge.
_FACTOR = 8
_LOWEST_TIER_BYTES = 1 << 20
_MOST_DELETED = 0.3
_MOST_SOURCES = 64
# A merge's memory follows the documents and distinct words that it yields, so this bounds it.
_LARGEST_BYTES = 6 << 30


def due_merge(segments: Sequence[LiveSegment]) -> list[LiveSegment]:
    """The next merge that keeps searches quick; empty if none is due."""
    for run in _runs(segments, lambda live: (live.segment.language, _tier(live))):
        if len(run) >= _FACTOR:
            return run
    for live in segments:
        if live.permissions.live < (1 - _MOST_DELETED) * live.segment.documents:
            return [live]
    return []


def compacting_merge(segments: Sequence[LiveSegment]) -> list[LiveSegment]:
    """The next merge towards one segment a language with nothing deleted in it."""
    for run in _runs(segments, lambda live: live.segment.language):
        if len(run) > 1 or run[0].permissions.live < run[0].segment.documents:
            return run
    return []


def _tier(live: LiveSegment) -> int:
    return math.ceil(math.log(max(live.live_bytes / _LOWEST_TIER_BYTES, 1), _FACTOR))


def _runs(
    segments: Sequence[LiveSegment], kind: Callable[[LiveSegment], Hashable]
) -> Iterator[list[LiveSegment]]:
    """Segments of one kind, in their order, in runs that one merge can take."""
    kinds = defaultdict(list)
    for live in segments:
        kinds[kind(live)].append(live)
    for alike in kinds.values():
        run: list[LiveSegment] = []
        for live in alike:
            if run and not _fits([*run, live]):
                yield run
                run = []
            run.append(live)
        yield run


def _fits(run: Sequence[LiveSegment]) -> bool:
    return (
        len(run) <= _MOST_SOURCES
        and sum(live.live_bytes for live in run) <= _LARGEST_BYTES
        and sum(live.permissions.live for live in run) <= MOST_DOCUMENTS
    )
