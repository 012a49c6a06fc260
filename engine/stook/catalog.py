"""Catalogs, and searching several as one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from stook.access import Access
from stook.analysis.languages import AUTO, analyser_version, checked_language
from stook.document import Document
from stook.errors import UsageError
from stook.index.manifest import Manifest
from stook.index.snapshot import Snapshot
from stook.index.store import MANIFEST, Store
from stook.search.views import Searchable

if TYPE_CHECKING:
    from stook.index.writing.writer import Writer

MOST_CATALOGS = 32
WRITER_MEMORY = 256 << 20


class Listing(NamedTuple):
    url: str
    source: str | None
    container: str | None
    access: Access


class Status(msgspec.Struct, frozen=True):
    name: str
    language: str
    documents: int
    deleted: int
    """Documents that take up room until their segment is merged."""
    segments: int
    bytes: int
    generation: int


class Catalog(Searchable):
    """A searchable index in a folder. Threads may share one."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.abspath(path))
        self.name = self.path.name
        self._store = Store(self.path)
        super().__init__([(self.name, self._store)])

    @classmethod
    def create(cls, path: str | os.PathLike[str], language: str = AUTO) -> Catalog:
        manifest = Manifest(0, checked_language(language), analyser_version())
        Store(Path(os.path.abspath(path))).create(manifest)
        return cls(path)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Catalog:
        return cls(path)

    @staticmethod
    def exists(path: str | os.PathLike[str]) -> bool:
        return os.path.exists(os.path.join(path, MANIFEST))

    @property
    def language(self) -> str:
        return self._store.snapshot().manifest.language

    @property
    def marks(self) -> Mapping[str, str]:
        """What writers have saved with their commits."""
        return dict(self._store.snapshot().manifest.marks)

    def writer(self, memory: int = WRITER_MEMORY, threads: int | None = None) -> Writer:
        """`memory` is in bytes. It builds on all cores, as far as that memory allows."""
        from stook.index.writing.writer import Writer

        self.set_language(self.language)  # brings the index up to date with the analyser
        return Writer(self._store, memory, threads)

    def set_language(self, language: str) -> None:
        """Indexes the stored text again, in one commit, if the language is another."""
        from stook.index.writing.rebuild import rebuild

        rebuild(self._store, checked_language(language), WRITER_MEMORY)

    def compact(self) -> None:
        """Merges the segments of each language into one, and drops deleted documents for good."""
        from stook.index.writing.merging import run_merges
        from stook.index.writing.policy import compacting_merge

        run_merges(self._store, compacting_merge, wait=True)
        self._freshen()

    def listing(self, url: str) -> Listing | None:
        """Like `listings` and `document`, this is for the owner: it checks no viewer."""
        found = self._recent().find(url)
        return Listing(*found.segment.label(found.doc), found.access) if found else None

    def listings(self, source: str | None = None) -> Iterator[Listing]:
        for segment, doc, access in self._store.snapshot().documents():
            label = segment.label(doc)
            if source is None or label.source == source:
                yield Listing(*label, access)

    def document(self, url: str) -> Document | None:
        found = self._recent().find(url)
        return found.segment.document(found.doc, found.access) if found else None

    def status(self) -> Status:
        manifest, segments = self._store.snapshot()
        live = sum(permissions.live for _, permissions in segments)
        return Status(
            name=self.name,
            language=manifest.language,
            documents=live,
            deleted=sum(segment.documents for segment, _ in segments) - live,
            segments=len(segments),
            bytes=sum(part.file.size for pair in segments for part in pair),
            generation=manifest.generation,
        )

    def _recent(self) -> Snapshot:
        self._freshen()
        return self._snapshots[0]

    def __repr__(self) -> str:
        return f"Catalog({str(self.path)!r})"


class Searcher(Searchable):
    """Searches up to 32 catalogs, ranked as if they were one."""

    def __init__(self, catalogs: Iterable[Catalog]) -> None:
        given = list(catalogs) if isinstance(catalogs, Iterable) else [None]
        distinct = {}
        for catalog in given:
            if not isinstance(catalog, Catalog):
                raise UsageError(f"a Searcher takes a list of stook.Catalog, not {catalogs!r}")
            distinct[catalog.path.resolve()] = catalog.name, catalog._store
        if len(distinct) > MOST_CATALOGS:
            raise UsageError(
                f"one search spans up to {MOST_CATALOGS} catalogs, not {len(distinct)}"
            )
        super().__init__(list(distinct.values()))
