"""The piece of a document that is shown with a hit."""

from stook.document import ASIDE
from stook.search.interpretation import Interpretation, Origin
from stook_ext.engine import Request
from stook_ext.highlight import Highlighter

Snippet = tuple[str, list[tuple[int, int]]]
"""A text, and where each match starts and ends in its code points."""

_WORDS = 32
_ASIDE = ASIDE.encode()
# These stemmers take prefixes off. With the others, a word's first letter can rule it out.
_PREFIXING = ("ga", "id", "nl")


class Marker:
    """Marks one query's words in texts."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._highlighters: dict[tuple[Interpretation, str], Highlighter] = {}

    def snippet(self, origin: Origin, body: bytes) -> Snippet:
        if _ASIDE[1] in body:  # one byte is found at once
            body = body.rsplit(_ASIDE, 1)[0]
        return self._highlighter(origin).snippet(body, _WORDS)

    def whole(self, origin: Origin, body: bytes) -> Snippet:
        highlights, at, length = [], 0, 0
        for start, stop in self._highlighter(origin).matches(body):
            length += len(str(body[at:start], "utf-8"))
            highlights.append((length, length := length + len(str(body[start:stop], "utf-8"))))
            at = stop
        return str(body, "utf-8").replace(ASIDE, "\n" * len(ASIDE)), highlights

    def _highlighter(self, origin: Origin) -> Highlighter:
        key = origin.interpretation, origin.segment.language
        if key not in self._highlighters:
            request, by_initial = self._request, origin.segment.language not in _PREFIXING
            self._highlighters[key] = Highlighter(
                request.tree, origin.analyser, request, by_initial
            )
        return self._highlighters[key]
