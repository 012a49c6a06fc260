"""The piece of a document that is shown with a hit."""

import re
from typing import NamedTuple

from stook.document import ASIDE
from stook.search.interpretation import Origin
from stook_ext.analyser import Analyser
from stook_ext.engine import Request
from stook_ext.highlight import Highlighter

_WORDS = 32
# Long words and long runs of punctuation must not make a long snippet.
_LONGEST = 400
_LONGEST_LEAD = 80

_ASIDE = ASIDE.encode()
# White space, and rules or leaders such as "=====" and ". . . . .".
_FILLER = re.compile(r"(?! [!-~])[\s\x00-\x1f\x7f-\x9f]+|([-=_.*~#·])(?: ?\1){3,}")
_WORD_START = re.compile(rb"\s(\S+(?:['-]|\xe2\x80\x99))\Z")


class Snippet(NamedTuple):
    text: str
    highlights: list[tuple[int, int]]
    """Where each match starts and ends, in code points."""


class Marker:
    """Marks one query's words in texts."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._highlighters: dict[Analyser, Highlighter] = {}

    def snippet(self, origin: Origin, body: memoryview) -> Snippet:
        aside = body.tobytes().rfind(_ASIDE)
        return _passage(self._highlighter(origin), body[:aside] if aside > 0 else body)

    def whole(self, origin: Origin, body: memoryview) -> Snippet:
        highlights, at, length = [], 0, 0
        for start, stop in _joined(self._highlighter(origin).passage(body, len(body) + 1)[2]):
            length += len(str(body[at:start], "utf-8"))
            highlights.append((length, length := length + len(str(body[start:stop], "utf-8"))))
            at = stop
        return Snippet(str(body, "utf-8").replace(ASIDE, "\n" * len(ASIDE)), highlights)

    def _highlighter(self, origin: Origin) -> Highlighter:
        analyser = origin.analyser
        if analyser not in self._highlighters:
            self._highlighters[analyser] = Highlighter(self._request.tree, analyser, self._request)
        return self._highlighters[analyser]


def _passage(highlighter: Highlighter, body: memoryview) -> Snippet:
    at, end, marks = highlighter.passage(body, _WORDS)

    def piece(start: int, stop: int) -> str:
        text = str(body[start:stop], "utf-8")
        return _FILLER.sub(_shorter, text)

    # It would otherwise start with the "re" of "you're".
    if head := _WORD_START.search(body[max(0, at - 24) : at]):
        at -= len(head[1])
    text = "…" if at else ""
    highlights: list[tuple[int, int]] = []
    for start, stop in _joined(marks):
        text += piece(at, start)
        if not highlights:
            text = "…" + text[-_LONGEST_LEAD:] if len(text) > _LONGEST_LEAD else text.lstrip()
        highlights.append((len(text), len(text := text + piece(start, stop))))
        at = stop
    text = (text + piece(at, end)).strip()
    if len(text) > _LONGEST or end < len(body):
        text = text[:_LONGEST] + "…"
    return Snippet(text, [(a, min(b, _LONGEST)) for a, b in highlights if a < _LONGEST])


def _shorter(filler: re.Match[str]) -> str:
    return filler[1] * 3 if filler[1] else " "


def _joined(marks: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Marks come in order of their starts; those that touch become one."""
    joined: list[tuple[int, int]] = []
    for start, end in marks:
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
