"""Corrections and completions, from the words of the documents that the viewer may read."""

import heapq
import re
from collections import Counter
from string import ascii_lowercase

from stook.errors import UsageError
from stook.query.nodes import wanted_leaves
from stook.query.writing import QUOTES, quoted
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
_DOCUMENTS_READ = 20
_BYTES_READ = 100_000

_OPERATORS = ("AND", "OR", "NOT", "NEAR", "ONEAR")
_OF_ONE_DOCUMENT = ("title", "filename", "path", "subject", "description")
"""Their values are too many and too long to offer whole."""
_VALUE = re.compile(
    rf"(?<![^\s(])[-+]?(?P<name>[^\W\d][\w.-]*):"
    rf"(?:[{QUOTES}](?P<quoted>[^{QUOTES}*]*)|(?P<bare>[\w.-]*))\Z"
)
_OPEN_QUOTE = re.compile(r'(?:[^"]*"[^"]*")*[^"]*(?<![^\s(:=+-])"[^"]*')
_UNSPACED = "[\u3041-\u30fa\u30fc\u3400-\u9fff]"
_UNSPACED_END = re.compile(rf"(?<!{_UNSPACED}){_UNSPACED}{{2,}}\Z")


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
                pieces += query[done:at], _cased_like(word, _as_written(view, better))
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
    """The commonest ways to finish what is being typed, among the matches of what is before it."""
    try:
        found = _values(request) or _continuations(request) or _words(request, limit)
    except UsageError:
        return []
    return found[: max(0, limit)]


def _words(request: Request, limit: int) -> list[str]:
    view, text, plain = request.view, request.query, _is_plain(request.view)
    words = split(text, plain)
    if not words or not text.endswith(last := words[-1]) or last in _OPERATORS:
        return []
    before = text[: -len(last)]
    context = re.sub(rf"[\w.-]*:[{QUOTES}]?$|[{QUOTES}]", " ", _last_alternative(before))
    within = None
    if split(context) and context.strip() not in _OPERATORS:
        within = _execution(request, parse(context))
        within.gather()
    found = words_starting(view, fold(last, plain), within)
    request.check_deadline()
    best = heapq.nsmallest(limit, found, key=lambda word: (-found[word], word))
    closing = '"' * bool(_OPEN_QUOTE.fullmatch(before))
    return [before + _cased_like(last, _as_written(view, word)) + closing for word in best]


def _values(request: Request) -> list[str]:
    """After `name:`, that property's values."""
    typed = _VALUE.search(request.query)
    if not typed or not request.view.owners:
        return []
    schema = request.view.owners[0].interpretation.schema
    described = schema.describe(name := schema.name_of(typed["name"]))
    if (
        name in _OF_ONE_DOCUMENT
        or described.type not in ("text", "keyword")
        or not (described.refinable and described.searchable and not described.drop)
    ):
        return []
    before, start = request.query[: typed.start("name")], typed["quoted"] or typed["bare"] or ""
    asked = f'{_last_alternative(before).rstrip("-+")} {typed["name"]}:"{start}*"'
    execution = _execution(request, parse(asked))
    execution.gather()
    [(_, tally)] = request.view.notes.tallies([typed["name"]], None)
    values = [
        value
        for value, _ in tally.top(execution)
        if isinstance(value, str) and re.search(rf"(?<!\w){re.escape(fold(start))}", fold(value))
    ]
    return [f"{before}{typed['name']}:{quoted(value)}" for value in values]


def _continuations(request: Request) -> list[str]:
    """Chinese and Japanese mark no words, so the best matches say how their text goes on."""
    view, run = request.view, _UNSPACED_END.search(request.query)
    if not run or _is_plain(view):
        return []
    following = re.compile(rf"{run[0]}({_UNSPACED}{{1,4}}(?!{_UNSPACED})|{_UNSPACED}{{2}})")
    counts: Counter[str] = Counter()
    for part, doc, _ in _execution(request, parse(request.query)).best(_DOCUMENTS_READ):
        record = view.owners[part].segment.record(doc)
        fields = record.title, record.body[:_BYTES_READ].decode(errors="ignore")
        counts.update({end for text in fields for end in following.findall(text)})
    return [request.query + end for end in sorted(counts, key=lambda end: (-counts[end], end))]


def _last_alternative(text: str) -> str:
    return re.split(r"\bOR\s", text)[-1]


def _execution(request: Request, tree: Node) -> Execution:
    view = request.view
    return Execution(tree, view, Request(request.query, tree, view), request.deadline)


def _cased_like(typed: str, word: str) -> str:
    if len(typed) > 1 and typed.isupper() and word.upper() not in _OPERATORS:
        return word.upper()
    return word.capitalize() if typed.istitle() else word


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
        for field in (record.title, record.body[:_BYTES_READ].decode(errors="ignore")):
            if field.isascii():
                continue
            text, marks = Marker(request).snippet(origin, field.encode())
            for start, end in marks:
                if fold(text[start:end]) == key:
                    return text[start:end].lower()
    return key
