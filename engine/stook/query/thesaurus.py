"""Widens a query's words and phrases to all that mean the same."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from stook.analysis.languages import Stem
from stook.query.writing import QUOTES
from stook_ext.folding import fold
from stook_ext.tokenizer import split
from stook_ext.tree import Kind, Node

_LISTS = (Kind.ALL, Kind.SOME)
_PASSED_THROUGH = (Kind.ANY, Kind.NOT, Kind.NEAR, Kind.ONEAR, Kind.BOOST, Kind.NARROWED)

Words = tuple[str, ...]


@lru_cache(maxsize=4096)
def meaning_of(text: str, stem: Stem | None) -> Words:
    """Equal for texts that differ only in case, accents, punctuation and word endings."""
    words = [fold(word, stem is None) for word in split(text, stem is None)]
    return tuple(stem(word.encode()).decode() if stem else word for word in words)


class Thesaurus:
    """Quoted words and +words stay as they are."""

    def __init__(
        self, sets: Sequence[Sequence[str]], stem: Stem | None, noise: Iterable[str] = ()
    ) -> None:
        self._stem = stem
        self._noise = frozenset(word.lower() for word in noise)
        self._others: dict[Words, dict[str, None]] = {}
        for alike in sets:
            for entry in alike:
                others = self._others.setdefault(meaning_of(entry, stem), {})
                others.update(dict.fromkeys(other for other in alike if other != entry))
        self._others.pop((), None)
        self._longest = max(map(len, self._others), default=0)

    def __call__(self, node: Node) -> Node:
        if node.kind == Kind.WORDS:
            return self._widened([node], Kind.ALL)[0]
        if node.kind == Kind.LOOSE and (text := (node.text or "").strip())[:1] not in QUOTES:
            others = self._others.get(meaning_of(text, self._stem))
            return _either(node, others) if others else node
        if node.kind in _LISTS:
            return Node(node.kind, children=self._widened(node.children or [], node.kind))
        if node.kind in _PASSED_THROUGH:
            return Node(node.kind, None, list(map(self, node.children or [])), node.detail)
        return node

    def _widened(self, nodes: list[Node], kind: Kind) -> list[Node]:
        widened, at = [], 0
        while at < len(nodes):
            size, others = self._longest_entry(nodes[at : at + self._longest])
            if size:
                typed = Node(kind, children=nodes[at : at + size]) if size > 1 else nodes[at]
                widened.append(_either(typed, others))
            else:
                widened.append(nodes[at] if nodes[at].kind == Kind.WORDS else self(nodes[at]))
            at += size or 1
        return widened

    def _longest_entry(self, nodes: list[Node]) -> tuple[int, dict[str, None]]:
        """How many of the first nodes make an entry, and what else that entry gives."""
        words: Words = ()
        best: tuple[int, dict[str, None]] = 0, {}
        for size, node in enumerate(nodes, 1):
            if node.kind != Kind.WORDS:
                break
            text = node.text or ""
            words += meaning_of(text, self._stem)
            # "IT" may be an entry, which "it" is not.
            is_noise = size == 1 and text.lower() in self._noise and not text.isupper()
            if words in self._others and not is_noise:
                best = size, self._others[words]
        return best


def _either(typed: Node, others: Iterable[str]) -> Node:
    return Node(Kind.SYNONYMS, children=[typed, *(Node(Kind.KEPT, other) for other in others)])
