"""What a search returns. Each part is worked out when it is first asked for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from stook.document import Scalar
from stook.search.hits import Hit, check_fields
from stook.search.snippets import Marker
from stook_ext.engine import Ranking
from stook_ext.execution import Execution

Refiners = dict[str, list[tuple[Scalar, int]]]


class Results(Ranking):
    """`total` is the exact number of matches, or None if they were not counted."""

    __slots__ = ("_hits", "_more", "_refiners", "_suggestion")
    _hits: list[Hit]
    _more: bool
    _refiners: Refiners
    _suggestion: str | None

    @property
    def hits(self) -> list[Hit]:
        if not hasattr(self, "_hits"):
            owners, marker = self._request.view.owners, Marker(self._request)
            self._hits = [
                Hit(owners[part], doc, score, marker) for part, doc, score in self._ranked()
            ]
        return self._hits

    @property
    def more(self) -> bool:
        """Whether there are hits after these."""
        if not hasattr(self, "_more"):
            request, total = self._request, self.total
            if total is None:
                total = Execution(request.tree, request.view, request).count()
            self._more = total > request.offset + request.limit
        return self._more

    @property
    def refiners(self) -> Refiners:
        return getattr(self, "_refiners", {})

    @property
    def missing(self) -> list[str]:
        """The catalogs that did not answer. Those on this machine always do."""
        return []

    @property
    def suggestion(self) -> str | None:
        """The query with its slips corrected, if it has any."""
        if not hasattr(self, "_suggestion"):
            self._suggestion = None
            if unknown := self._unknown_words():
                from stook.search.spelling import corrected

                self._suggestion = corrected(self._request, unknown)
        return self._suggestion

    @property
    def best_bets(self) -> list[Hit]:
        owners = self._request.view.owners
        if not any(origin.interpretation.configuration.best_bets for origin in owners):
            return []
        from stook.search.best_bets import best_bets

        return best_bets(self._request)

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def to_dict(self, fields: Sequence[str] | None = None) -> dict[str, Any]:
        """The answer, ready for JSON or msgpack. `fields` are the keys wanted in each hit."""
        if fields is not None:
            check_fields(fields)
        answer = {
            "total": self.total,
            "hits": [hit.to_dict(fields) for hit in self.hits],
            "refiners": {
                name: [[msgspec.to_builtins(value), count] for value, count in values]
                for name, values in self.refiners.items()
            },
            "suggestion": self.suggestion,
            "missing": self.missing,
        }
        if bets := self.best_bets:
            answer["best_bets"] = [hit.to_dict(fields) for hit in bets]
        return answer

    def __repr__(self) -> str:
        return f"Results(total={self.total}, hits={self.hits})"
