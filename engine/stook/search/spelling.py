"""Corrections and completions, from the words of the documents that the viewer may read."""

import heapq
import re
from string import ascii_lowercase

from stook.errors import QueryError
from stook.query.nodes import wanted_leaves
from stook.search.snippets import Marker
from stook_ext.engine import Request
from stook_ext.execution import Execution
from stook_ext.folding import fold
from stook_ext.kql import parse
from stook_ext.lexicon import word_frequencies, words_near, words_starting
from stook_ext.tokenizer import split
from stook_ext.tree import Kind, Node
from stook_ext.view import View

_SHORTEST = 3
_TWO_EDITS_FROM = 6
_MOST_CORRECTED = 8


def corrected(request: Request, unknown: set[str]) -> str | None:
    """The query with the nearest words in place of the `unknown` ones."""
    query, view, plain = request.query, request.view, _is_plain(request.view)
    pieces: list[str] = []
    done = 0
    for leaf in wanted_leaves(request.tree):
        at = leaf.start
        for word in split(leaf.text or "", plain):
            at = query.find(word, at)
            if at < done or len(pieces) == 2 * _MOST_CORRECTED:
                break
            if fold(word, plain) in unknown and (better := _nearest(view, fold(word, plain))):
                better = _as_written(view, better)
                pieces += query[done:at], better.capitalize() if word.istitle() else better
                done = at + len(word)
            at += len(word)
    return "".join(pieces) + query[done:] if pieces else None


def _nearest(view: View, word: str) -> str | None:
    """The fewest edits away, then the commonest. Of two edits, none is to the first letter."""
    if len(word) < _SHORTEST or word.isdigit():
        return None
    rest = word[1:]
    other_starts = {letter + end for letter in ascii_lowercase for end in (word, rest)}
    found = word_frequencies(view, {rest, rest[0] + word[0] + rest[1:], *other_starts})
    found |= words_near(view, word, 1)
    if not found and len(word) >= _TWO_EDITS_FROM:
        found = words_near(view, word, 2)
    return min(found, key=lambda one: (-found[one], one), default=None)


def completions(request: Request, limit: int) -> list[str]:
    """The commonest ways to finish the last word, among the matches of what is before it."""
    view, text, plain = request.view, request.query, _is_plain(request.view)
    words = split(text, plain)
    if not words or not text.endswith(words[-1]):
        return []
    before = text[: -len(words[-1])]
    within = None
    if len(words) > 1:
        try:
            tree = parse(re.sub(r'[\w.-]*:$|["“]', " ", before))
            within = Execution(tree, view, Request(before, tree, view), request.deadline)
        except QueryError:
            return []
        within.gather()
    found = words_starting(view, fold(words[-1], plain), within)
    request.check_deadline()
    best = heapq.nsmallest(limit, found, key=lambda word: (-found[word], word))
    return [before + _as_written(view, word) for word in best]


def _is_plain(view: View) -> bool:
    return all(analyser.plain for analyser in view.analysers)


def _as_written(view: View, key: str) -> str:
    """With the accents that it has in the visible document that is most about it."""
    if _is_plain(view):
        return key
    tree = Node(Kind.QUOTED, key)
    request = Request(key, tree, view)
    for part, doc, _ in Execution(tree, view, request).best(1):
        origin = view.owners[part]
        record = origin.segment.record(doc)
        for field in (record.title, record.body[:100_000]):
            if field.tobytes().isascii():
                continue
            whole = memoryview(str(field, "utf-8", "ignore").encode())
            text, marks = Marker(request).snippet(origin, whole)
            for start, end in marks:
                if fold(text[start:end]) == key:
                    return text[start:end].lower()
    return key
