"""Says which parts of a query a document fails."""

from collections.abc import Iterator

from stook.address import crawled_addresses
from stook.query.nodes import EVERYTHING, all_of, any_of
from stook.search.interpretation import Origin
from stook_ext.engine import Request
from stook_ext.execution import Execution
from stook_ext.tree import Kind, Node
from stook_ext.view import View

_JOINERS = {Kind.ALL: " ", Kind.NEAR: " NEAR ", Kind.ONEAR: " ONEAR "}
# Every document matches it, and it counts as a word beside which noise is dropped.
_ANY_WORD = any_of([Node(Kind.KEPT, "x"), EVERYTHING])


def unmatched(view: View, query: str, tree: Node, url: str) -> list[str]:
    def find(origin: Origin) -> list[int]:
        addresses = crawled_addresses(url, origin.interpretation.configuration.mappings)
        return [doc for address in addresses for doc in origin.segment.find(address)]

    def matches(node: Node) -> bool:
        narrowed = all_of([node, Node(Kind.DOCS, detail=find)])
        return Execution(narrowed, view, Request(query, narrowed, view)).count() > 0

    def failures(node: Node) -> Iterator[str]:
        if node.kind != Kind.ALL:
            yield _text_of(node)
            return
        failed = [child for child in node.children or () if not matches(child)]
        # A noise word fails when it is alone, but is not asked for beside others.
        anchor = [child for child in node.children or () if child.kind <= Kind.PREFIX]
        for child in failed:
            if len(anchor) < 2 or not matches(all_of([child, _ANY_WORD])):
                yield from failures(child)

    return [] if matches(tree) else list(failures(tree))


def _text_of(node: Node) -> str:
    parts = [_text_of(child) for child in node.children or ()]
    if node.kind == Kind.NOT:
        return f"NOT {parts[0]}"
    if node.kind == Kind.BOOST:
        return parts[0]
    if node.text is not None:
        return node.text.strip() + "".join(f"({part.strip('()')})" for part in parts)
    return f"({_JOINERS.get(node.kind, ' OR ').join(parts)})"
