"""One document: its text with the matches marked, and its file."""

from bisect import bisect_left
from typing import NamedTuple

from starlette.responses import Response

import stook
from stook.errors import QueryError
from stook.wire import messages
from stook_server.web import downloads
from stook_server.web.api.operations import Download
from stook_server.web.exchange import NotFoundError
from stook_server.web.pages.asked import Asked, whole_number
from stook_server.web.pages.cards import Card, Cards, marked
from stook_server.web.pages.paging import pager
from stook_server.web.pages.visit import Visit

PART_CHARACTERS = 50_000


class Part(NamedTuple):
    """A long text is shown a part at a time."""

    card: Card
    number: int
    last: int
    text: str
    spans: list[tuple[int, int]]
    matches: int
    """In the whole text."""


async def preview(visit: Visit) -> Response:
    caller, parameters = visit.caller, visit.parameters
    asked, cards = Asked.of(parameters), Cards(visit)
    wanted = whole_number(parameters, "part", 0, 999_999)
    url, catalog = parameters.get("url", ""), parameters.get("in") or None

    def read(searcher: stook.Searcher, viewer: stook.Viewer, *_: object) -> Part | None:
        query = " OR ".join(_bare_words(asked.query)) if asked.match == "any" else asked.query
        try:
            found = searcher.preview(
                url, viewer=viewer, query=query or None, dialect=asked.dialect, catalog=catalog
            )
        except QueryError:
            found = searcher.preview(url, viewer=viewer, catalog=catalog)
        return found and _part(cards.of(found.hit, asked), found.text, found.highlights, wanted)

    request = messages.Reading(catalogs=_holders(visit, catalog) or asked.catalogs)
    if (part := await visit.service.read("preview", read, caller, request)) is None:
        raise NotFoundError
    return visit.render(
        "preview.html",
        asked=asked,
        card=part.card,
        text=marked(part.text, part.spans, first_id="match") if part.text.strip() else "",
        marked=bool(part.spans),
        matches=part.matches,
        part_count=part.last,
        pages=pager(part.number, part.last, lambda number: visit.here(part=str(number))),
    )


async def download(visit: Visit) -> Response:
    catalog = visit.parameters.get("in") or None
    request = Download(
        url=visit.parameters.get("url", ""), catalog=catalog, catalogs=_holders(visit, catalog)
    )
    return await downloads.download(visit.service, visit.caller, request)


def _holders(visit: Visit, catalog: str | None) -> tuple[str, ...]:
    if catalog and catalog not in visit.service.catalogs_for(visit.caller):
        raise NotFoundError
    return (catalog,) if catalog else ()


def _bare_words(words: str) -> list[str]:
    """As a query in which none is an operator. Quotes would turn stems off."""
    return "".join(c if c.isalnum() else " " for c in words.lower()).split()


def _part(card: Card, text: str, spans: list[tuple[int, int]], wanted: int) -> Part:
    """With none `wanted`, the part that has the first match."""
    last = max(1, -(-len(text) // PART_CHARACTERS))
    number = min(wanted or (spans[0][0] // PART_CHARACTERS + 1 if spans else 1), last)
    start, end = (_cut(text, spans, n * PART_CHARACTERS) for n in (number - 1, number))
    if not wanted and spans and spans[0][0] < start:
        return _part(card, text, spans, number - 1)
    inside = spans[bisect_left(spans, (start, 0)) : bisect_left(spans, (end, 0))]
    shifted = [(left - start, right - start) for left, right in inside]
    return Part(card, number, last, text[start:end], shifted, len(spans))


def _cut(text: str, spans: list[tuple[int, int]], offset: int) -> int:
    """Where a part ends: at the next line's start if that is near, and never inside a match."""
    if offset == 0:
        return 0
    offset = text.find("\n", offset, offset + 1000) + 1 or offset
    before = bisect_left(spans, (offset, 0))
    return max(offset, spans[before - 1][1]) if before else offset
