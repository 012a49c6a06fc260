"""The piece of a document that is shown with a hit."""

import re
from typing import NamedTuple

from stook_ext.highlight import Highlighter

_WORDS = 32
# Long words and long runs of punctuation must not make a long snippet.
_LONGEST = 400
_LONGEST_LEAD = 80

_SPACE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


class Snippet(NamedTuple):
    text: str
    highlights: list[tuple[int, int]]
    """Where each match starts and ends, in code points."""


def make_snippet(highlighter: Highlighter, body: memoryview) -> Snippet:
    at, end, marks = highlighter.passage(body, _WORDS)

    def piece(start: int, stop: int) -> str:
        return _SPACE.sub(" ", str(body[start:stop], "utf-8"))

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


def _joined(marks: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Marks come in order of their starts; those that touch become one."""
    joined: list[tuple[int, int]] = []
    for start, end in marks:
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
