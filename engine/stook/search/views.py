"""Keeps each viewer's bitmaps for the newest commits of some catalogs."""

from collections.abc import Iterator, Sequence
from threading import Lock
from typing import NamedTuple

from stook.access import Viewer
from stook.errors import UsageError
from stook.index.snapshot import Snapshot
from stook.index.store import Store
from stook.search.interpretation import Interpretation, Notes, Origin
from stook.search.results import Results
from stook_ext.analyser import Analyser
from stook_ext.engine import Engine
from stook_ext.gates import Visible
from stook_ext.terms import SegmentReader
from stook_ext.view import View

_CACHE_BYTES = 64 << 20
_ANONYMOUS = Viewer()


class Opened(NamedTuple):
    name: str
    snapshot: Snapshot
    interpretation: Interpretation


class Viewing(Engine[Results]):
    """The kernels' `search` and `count`, over the stores given with their catalogs' names."""

    def __init__(self, stores: Sequence[tuple[str, Store]]) -> None:
        super().__init__(Results, Viewer)
        self._stores = sorted(stores, key=lambda named: (named[0], named[1].path))
        self._opened: list[Opened] = []
        self._view_bytes = 0
        self._lock = Lock()
        self._freshen()

    def _refresh(self) -> None:
        with self._lock:
            newest = [store.snapshot() for _, store in self._stores]
            if list(map(id, newest)) == [id(opened.snapshot) for opened in self._opened]:
                return
            # Catalogs with equal settings share one reading of each query.
            known = [opened.interpretation for opened in self._opened]
            opened = []
            for (name, _), snapshot in zip(self._stores, newest, strict=True):
                wanted = snapshot.manifest.configuration
                known.append(Interpretation(wanted))
                same = next(one for one in known if one.configuration == wanted)
                opened.append(Opened(name, snapshot, same))
            self._opened, self._views, self._view_bytes = opened, {}, 0

    def _make_view(self, viewer: Viewer | None) -> View:
        if not isinstance(viewer, Viewer | None):
            raise UsageError(f"viewer must be a stook.Viewer, not {viewer!r}")
        opened = self._opened
        view = View(part for one in opened for part in _parts(one, viewer or _ANONYMOUS))
        configurations = [one.interpretation.configuration for one in opened]
        view.notes = Notes(
            mappings=any(one.mappings for one in configurations),
            best_bets=any(one.best_bets for one in configurations),
        )
        key = viewer.key if viewer else None
        with self._lock:
            if opened is self._opened and key not in self._views:
                self._views[key] = view
                self._view_bytes += _cost(key, view)
                if self._view_bytes > _CACHE_BYTES:
                    self._evict()
        return view

    def _evict(self) -> None:
        # A quarter at a time, so that the sorting is rare.
        for key, view in sorted(self._views.items(), key=lambda item: item[1].last_used):
            if self._view_bytes <= _CACHE_BYTES * 3 // 4:
                break
            self._view_bytes -= _cost(key, view)
            del self._views[key]


def _parts(
    opened: Opened, viewer: Viewer
) -> Iterator[tuple[Origin, SegmentReader, Visible, Analyser]]:
    hidden = opened.snapshot.hidden
    for segment, permissions in opened.snapshot.segments:
        origin, visible = (
            Origin(opened.name, segment, opened.interpretation),
            permissions.visible_to(viewer),
        )
        if hidden:
            visible.hide(segment.reader, segment.labelled(hidden))
        yield origin, segment.reader, visible, origin.analyser


def _cost(key: bytes | None, view: View) -> int:
    return view.size + len(key or b"") + 1024
