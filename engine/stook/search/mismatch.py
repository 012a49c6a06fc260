"""Says which parts of a query a document fails."""

from collections.abc import Iterator

from stook.address import crawled_addresses
from stook.analysis.noise import NOISE_WORDS
from stook.query.nodes import EVERYTHING, all_of, any_of
from stook.query.thesaurus import Thesaurus
from stook.search.interpretation import Origin
from stook_ext.engine import Request
from stook_ext.execution import Execution
from stook_ext.tree import Kind, Node
from stook_ext.view import View

_JOINERS = {Kind.ALL: " ", Kind.NEAR: " NEAR({}) ", Kind.ONEAR: " ONEAR({}) "}
# Every document matches it, and it counts as a word beside which noise is dropped.
_ANY_WORD = any_of([Node(Kind.KEPT, "x"), EVERYTHING])


def unmatched(view: View, query: str, tree: Node, url: str) -> list[str]:
    def find(origin: Origin) -> list[int]:
        addresses = crawled_addresses(url, origin.interpretation.configuration.mappings)
        return [doc for address in addresses for doc in origin.segment.find(address)]

    def matches(node: Node) -> bool:
        narrowed = Node(Kind.NARROWED, children=[node, Node(Kind.DOCS, detail=find)])
        return Execution(narrowed, view, Request(query, narrowed, view)).count() > 0

    def failures(node: Node) -> Iterator[str]:
        if node.kind == Kind.ALIKE:
            parts = _by_property(node.children or [], origin)
        elif node.kind == Kind.ALL:
            parts = node.children or []
        else:
            yield _text_of(node)
            return
        # Beside other words, noise and mere punctuation are not asked for.
        failed = [part for part in parts if not matches(all_of([part, _ANY_WORD]))]
        for part in failed or [part for part in parts if not matches(part)]:
            yield from failures(part)

    holders = [origin for origin in view.owners if find(origin)]
    if not holders:
        return [query.strip()]
    origin = holders[0]
    if matches(tree):
        return []
    # An entry of several words is one part, which its synonyms can satisfy.
    configuration = origin.interpretation.configuration
    noise = (NOISE_WORDS | configuration.noise_words).get(origin.segment.language, ())
    thesaurus = Thesaurus(configuration.thesaurus, origin.analyser.stem, noise)
    return list(failures(thesaurus(tree))) or [query.strip()]


def _by_property(restrictions: list[Node], origin: Origin) -> list[Node]:
    groups: dict[str, list[Node]] = {}
    for node in restrictions:
        groups.setdefault(origin.interpretation.schema.name_of(node.detail[0]), []).append(node)
    return [any_of(group) if group[1:] else group[0] for group in groups.values()]


def _text_of(node: Node) -> str:
    parts = [_text_of(child) for child in node.children or ()]
    if node.kind == Kind.NOT:
        return f"NOT {parts[0]}"
    if node.kind == Kind.BOOST:
        return parts[0]
    if node.text is not None:
        return node.text.strip() + "".join(f"({part.strip('()')})" for part in parts)
    return f"({_JOINERS.get(node.kind, ' OR ').format(node.detail).join(parts)})"
