"""A catalog as one commit left it."""

from collections.abc import Iterator
from typing import NamedTuple

from stook.access import Access
from stook.index.manifest import Manifest
from stook.index.segment import LiveSegment, Segment


class Found(NamedTuple):
    segment: Segment
    doc: int
    access: Access


class Snapshot(NamedTuple):
    manifest: Manifest
    segments: tuple[LiveSegment, ...]

    def find(self, url: str) -> Found | None:
        for segment, permissions in self.segments:
            for doc in segment.find(url):
                if access := permissions.access_of(doc):
                    return Found(segment, doc, access)
        return None

    def documents(self) -> Iterator[Found]:
        for segment, permissions in self.segments:
            for doc in range(segment.documents):
                if access := permissions.access_of(doc):
                    yield Found(segment, doc, access)
