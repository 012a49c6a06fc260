"""What a search returns. Stored text is read only for the hits that are looked at."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import msgspec

from stook.address import file_name, file_type
from stook.document import PropertyValue
from stook.index.segment import Label, Segment
from stook.index.stored import Details, Record
from stook.search.snippets import Snippet, make_snippet
from stook_ext.engine import Ranking
from stook_ext.highlight import Highlighter

_KEYS = (
    *("url", "title", "score", "catalog", "snippet", "highlights"),
    *("filetype", "size", "modified", "author", "properties"),
)


class Origin(NamedTuple):
    catalog: str
    segment: Segment


class Hit:
    def __init__(
        self, origin: Origin, doc: int, score: float, highlighter: Callable[[Any], Highlighter]
    ) -> None:
        self.catalog, self._segment = origin
        self.score = score
        self._doc = doc
        self._highlighter = highlighter

    @property
    def url(self) -> str:
        return self._label.url

    @property
    def container(self) -> str | None:
        """The address of the archive or message that holds this document."""
        return self._label.container

    @property
    def title(self) -> str:
        """The document's own, or else its file name, or else its address."""
        return str(self._record.title, "utf-8") or file_name(self.url) or self.url

    @property
    def snippet(self) -> str:
        return self._snippet.text

    @property
    def highlights(self) -> list[tuple[int, int]]:
        """Where each match in the snippet starts and ends, in code points."""
        return self._snippet.highlights

    @property
    def filetype(self) -> str | None:
        return file_type(self.url)

    @property
    def size(self) -> int | None:
        return self._details.size

    @property
    def modified(self) -> datetime | None:
        return self._segment.modified(self._doc)

    @property
    def author(self) -> str | None:
        return self._details.author

    @property
    def properties(self) -> dict[str, PropertyValue]:
        return self._details.properties or {}

    def to_dict(self) -> dict[str, Any]:
        values = {key: getattr(self, key) for key in _KEYS}
        values["highlights"] = [list(span) for span in self.highlights]
        if self.container:
            values["container"] = self.container
        plain: dict[str, Any] = msgspec.to_builtins(values)
        return plain

    def __repr__(self) -> str:
        return f"Hit({self.url!r}, score={self.score:.3f})"

    @cached_property
    def _label(self) -> Label:
        return self._segment.label(self._doc)

    @cached_property
    def _record(self) -> Record:
        return self._segment.record(self._doc)

    @cached_property
    def _details(self) -> Details:
        return self._record.details()

    @cached_property
    def _snippet(self) -> Snippet:
        return make_snippet(self._highlighter(self._segment.reader.stem), self._record.body)


class Results(Ranking):
    """`total` is the exact number of matches, or None if they were not counted."""

    __slots__ = ("_hits",)
    _hits: list[Hit]

    @property
    def hits(self) -> list[Hit]:
        if not hasattr(self, "_hits"):
            highlighter = cache(partial(Highlighter, self._tree))
            self._hits = [Hit(*ranked, highlighter) for ranked in self._ranked()]
        return self._hits

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def to_dict(self) -> dict[str, Any]:
        """The answer, ready for JSON or msgpack."""
        return {
            "total": self.total,
            "hits": [hit.to_dict() for hit in self.hits],
            "refiners": {},
            "suggestion": None,
            "missing": [],
        }

    def __repr__(self) -> str:
        return f"Results(total={self.total}, hits={self.hits})"
