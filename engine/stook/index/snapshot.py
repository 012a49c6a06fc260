"""A catalog as one commit left it."""

from collections.abc import Iterator
from typing import NamedTuple

from stook.access import Access
from stook.address import crawled_addresses, crawled_prefixes
from stook.index.manifest import Manifest
from stook.index.segment import LiveSegment, Segment


class Found(NamedTuple):
    segment: Segment
    doc: int
    access: Access


class Snapshot(NamedTuple):
    manifest: Manifest
    segments: tuple[LiveSegment, ...]

    @property
    def hidden(self) -> tuple[bytes, ...]:
        """How the labels of hidden documents begin. None of these begins another."""
        starts: list[bytes] = []
        mappings = self.manifest.configuration.mappings
        for url, is_prefix in self.manifest.hidden:
            if is_prefix:
                starts += map(str.encode, crawled_prefixes(url, mappings))
            else:
                addresses = crawled_addresses(url, mappings)
                starts += (f"{one}{end}".encode() for one in addresses for end in "\0#")
        shortest: list[bytes] = []
        for start in sorted(starts):
            if not shortest or not start.startswith(shortest[-1]):
                shortest.append(start)
        return tuple(shortest)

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
