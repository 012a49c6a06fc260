"""All the ways to search, which a catalog and a searcher of several have alike."""

from collections.abc import Callable, Sequence
from functools import cached_property

from stook.access import Viewer
from stook.address import crawled_addresses
from stook.errors import UsageError
from stook.search.hits import Hit, Preview, preview_of
from stook.search.results import Results
from stook.search.snippets import Marker
from stook.search.views import Viewing
from stook_ext.engine import Request
from stook_ext.kql import check_size, parse
from stook_ext.tree import Kind, Node
from stook_ext.view import View

_MOST_COMPLETIONS = 100


class Searchable(Viewing):
    def complete(
        self,
        text: str,
        *,
        viewer: Viewer | None = None,
        limit: int = 8,
        timeout: float | None = None,
    ) -> list[str]:
        """Queries that go on from `text`, which is being typed."""
        from stook.search.spelling import completions

        if not isinstance(text, str) or not isinstance(limit, int):
            raise UsageError("complete takes text, and a number as its limit")
        if text.strip():
            check_size(text)
        request = Request(text, Node(Kind.NOTHING), self._view_for(viewer), timeout)
        return completions(request, min(limit, _MOST_COMPLETIONS))

    def similar(
        self,
        url: str,
        *,
        viewer: Viewer | None = None,
        catalog: str | None = None,
        limit: int = 10,
        offset: int = 0,
        timeout: float | None = None,
    ) -> Results:
        """Documents like this one. None are, if the viewer may not read it."""
        from stook.search.similar import like

        view = self._view_for(viewer)
        found = _visible(view, url, catalog)
        tree = like(view, view.owners[found[0]], found[1]) if found else Node(Kind.NOTHING)
        return self._answer(Request("", tree, view, timeout), limit, offset)

    def preview(
        self,
        url: str,
        *,
        viewer: Viewer | None = None,
        query: str | None = None,
        dialect: str = "kql",
        catalog: str | None = None,
    ) -> Preview | None:
        """A document's whole text with the query's matches. None alike if it is not there and if
        the viewer may not read it."""
        view = self._view_for(viewer)
        tree = self._parse(query or "", False, dialect, "", None)
        if not (found := _visible(view, url, catalog)):
            return None
        marker = Marker(Request(query or "", tree, view))
        return preview_of(Hit(view.owners[found[0]], found[1], 0.0, marker))

    @property
    def scopes(self) -> list[str]:
        self._freshen()
        configurations = [opened.interpretation.configuration for opened in self._opened]
        return list(dict.fromkeys(name for one in configurations for name in one.scopes))

    @property
    def sortable(self) -> list[str]:
        return self._offered(("modified", "created", "title", "filename", "size"), "sortable")

    @property
    def refinable(self) -> list[str]:
        built_in = ("filetype", "author", "modified", "size", "site", "source", "language")
        return self._offered(built_in, "refinable")

    def _offered(self, built_in: Sequence[str], ability: str) -> list[str]:
        self._freshen()
        schemas = [opened.interpretation.schema for opened in self._opened]
        names = dict.fromkeys([*built_in, *(name for one in schemas for name in one.managed)])
        return [
            name
            for name in names
            if all(
                getattr(one.describe(name), ability) and not one.describe(name).drop
                for one in schemas
            )
        ]

    def _parse(
        self,
        query: str,
        any_word: bool,
        dialect: str,
        filter: str | None,
        scope: str | None,
    ) -> Node:
        if dialect not in ("kql", "classic"):
            raise UsageError(f'dialect must be "kql" or "classic", not {dialect!r}')
        if not isinstance(filter, str | None) or not isinstance(scope, str | None):
            raise UsageError("a filter and a scope are text")
        parts = []
        if query.strip() or (filter is None and scope is None):
            if dialect == "classic" and not any_word:
                from stook.query.classic import parse_classic

                parts.append(parse_classic(query))
            else:
                parts.append(parse(query, any_word))
        if parts and not filter and scope is None:
            return parts[0]
        narrowing = [_filter(filter or "")] if filter or not parts else []
        if scope is not None:
            narrowing.append(self._scope(scope))
        return Node(Kind.NARROWED, children=parts + narrowing)

    def _scope(self, typed: str) -> Node:
        names = {name.casefold(): name for name in self.scopes}
        if typed.casefold() not in names:
            known = f"the scopes are {', '.join(names.values())}" if names else "none are set up"
            raise UsageError(f"there is no scope named {typed!r}: {known}")
        return Node(Kind.RESTRICTION, "@scope", detail=("", "scope", names[typed.casefold()]))

    def _check_zone(self, timezone: str) -> None:
        from stook.query.dates import zone_named

        zone_named(timezone)

    @cached_property
    def _elaborate(self) -> Callable[..., None]:
        from stook.search.elaboration import elaborate

        return elaborate


def _filter(text: str) -> Node:
    everything = Node(Kind.NOT, children=[Node(Kind.NOTHING)])
    return Node(Kind.FILTER, children=[parse(text) if text.strip() else everything])


def _visible(view: View, url: str, catalog: str | None) -> tuple[int, int] | None:
    """The part and the document, in the first catalog that shows the viewer this address."""
    if not isinstance(url, str):
        raise UsageError(f"a url is text, not {url!r}")
    found = [
        (origin.catalog, place, part, doc)
        for part, origin in enumerate(view.owners)
        if catalog in (None, origin.catalog)
        for place, one in enumerate(
            crawled_addresses(url, origin.interpretation.configuration.mappings)
        )
        for doc in origin.segment.find(one)
        if view.shows(part, doc)
    ]
    return min(found)[2:] if found else None
