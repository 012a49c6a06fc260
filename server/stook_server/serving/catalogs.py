"""A worker's open catalogs, and a Searcher for each set of them that is asked for."""

from collections.abc import Sequence
from functools import lru_cache

import stook
from stook.errors import UsageError
from stook_server.home import Home
from stook_server.identity import Caller
from stook_server.names import nearest

KEPT_SEARCHERS = 16


class Catalogs:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.names: tuple[str, ...] = ()
        self._open: dict[str, stook.Catalog] = {}
        self._searcher = lru_cache(KEPT_SEARCHERS)(self._new_searcher)
        self.refresh()

    def refresh(self) -> None:
        """Follows catalogs that were created or removed."""
        names = tuple(self._home.catalog_names())
        if names != self.names:
            self.names = names
            self._open = {name: kept for name, kept in self._open.items() if name in names}
            self._searcher.cache_clear()

    def names_for(self, caller: Caller) -> tuple[str, ...]:
        if caller.catalogs is None:
            return self.names
        return tuple(name for name in self.names if name in caller.catalogs)

    def searcher_for(self, caller: Caller, wanted: Sequence[str] | None) -> stook.Searcher:
        """A catalog that is closed to the caller is one that does not exist."""
        if not wanted:
            return self._searcher(self.names_for(caller))
        if not set(wanted).issubset(self.names):
            self.refresh()
        known = self.names_for(caller)
        for name in wanted:
            if name not in known:
                raise no_catalog(name, known)
        return self._searcher(tuple(name for name in known if name in wanted))

    def open(self, name: str) -> stook.Catalog:
        """For the server's own use: it checks no caller."""
        if (catalog := self._open.get(name)) is None:
            catalog = self._open[name] = self._home.open_catalog(name)
        return catalog

    def _new_searcher(self, names: tuple[str, ...]) -> stook.Searcher:
        return stook.Searcher(map(self.open, names))


def no_catalog(name: str, known: Sequence[str]) -> UsageError:
    close = nearest(name[:100], known, cutoff=0.6)
    hint = f"; did you mean {close!r}?" if close else ""
    return UsageError(f"there is no catalog named {name[:100]!r}{hint}")
