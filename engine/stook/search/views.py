"""Keeps each viewer's bitmaps for the newest commits of some catalogs."""

from collections.abc import Sequence
from threading import Lock

from stook.access import Viewer
from stook.errors import UsageError
from stook.index.snapshot import Snapshot
from stook.index.store import Store
from stook.search.results import Origin, Results
from stook_ext.engine import Engine
from stook_ext.view import View

_CACHE_BYTES = 128 << 20
_ANONYMOUS = Viewer()


class Searchable(Engine[Results]):
    """The kernels' `search` and `count`, over the stores given with their catalogs' names."""

    def __init__(self, stores: Sequence[tuple[str, Store]]) -> None:
        super().__init__(Results, Viewer)
        self._stores = sorted(stores, key=lambda named: (named[0], named[1].path))
        self._snapshots: list[Snapshot] = []
        self._view_bytes = 0
        self._lock = Lock()
        self._freshen()

    def _refresh(self) -> None:
        with self._lock:
            newest = [store.snapshot() for _, store in self._stores]
            if list(map(id, newest)) != list(map(id, self._snapshots)):
                self._snapshots, self._views, self._view_bytes = newest, {}, 0

    def _make_view(self, viewer: Viewer | None) -> View:
        if not isinstance(viewer, Viewer | None):
            raise UsageError(f"viewer must be a stook.Viewer, not {viewer!r}")
        snapshots = self._snapshots
        view = View(
            (Origin(name, segment), segment.reader, permissions.visible_to(viewer or _ANONYMOUS))
            for (name, _), snapshot in zip(self._stores, snapshots, strict=True)
            for segment, permissions in snapshot.segments
        )
        key = viewer.key if viewer else None
        with self._lock:
            if snapshots is self._snapshots and key not in self._views:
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


def _cost(key: bytes | None, view: View) -> int:
    return view.size + len(key or b"") + 1024
