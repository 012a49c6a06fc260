"""Each method that reads, as a call of the library that ends within `seconds`."""

from typing import Any

import stook
from stook.wire import messages

Answer = dict[str, Any]
_LATER = ("dialect", "filter", "scope", "timezone", "sort", "refine", "fold", "group", "explain")
_PLAIN = messages.Search(query="")


def _options(request: messages.Count) -> dict[str, Any]:
    return {
        name: value
        for name in _LATER
        if (value := getattr(request, name, getattr(_PLAIN, name))) != getattr(_PLAIN, name)
    }


def search(
    searcher: stook.Searcher, viewer: stook.Viewer, request: messages.Search, seconds: float
) -> Answer:
    results = searcher.search(
        request.query,
        viewer=viewer,
        limit=request.limit,
        offset=request.offset,
        match=request.match,
        count=request.count,
        timeout=seconds,
        **_options(request),
    )
    return results.to_dict() if request.fields is None else results.to_dict(request.fields)


def count(
    searcher: stook.Searcher, viewer: stook.Viewer, request: messages.Count, seconds: float
) -> int:
    return searcher.count(
        request.query, viewer=viewer, match=request.match, timeout=seconds, **_options(request)
    )


def complete(
    searcher: stook.Searcher, viewer: stook.Viewer, request: messages.Complete, seconds: float
) -> list[str]:
    return searcher.complete(request.text, viewer=viewer, limit=request.limit)


def similar(
    searcher: stook.Searcher, viewer: stook.Viewer, request: messages.Similar, seconds: float
) -> Answer:
    results = searcher.similar(
        request.url,
        viewer=viewer,
        catalog=request.catalog,
        limit=request.limit,
        offset=request.offset,
    )
    return results.to_dict(request.fields)


def preview(
    searcher: stook.Searcher, viewer: stook.Viewer, request: messages.Preview, seconds: float
) -> Answer | None:
    found = searcher.preview(
        request.url,
        viewer=viewer,
        query=request.query,
        dialect=request.dialect,
        catalog=request.catalog,
    )
    if found is None:
        return None
    return {"hit": found.hit.to_dict(), "text": found.text, "highlights": found.highlights}
