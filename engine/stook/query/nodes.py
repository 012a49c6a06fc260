"""Short ways to build the query tree."""

from collections.abc import Callable, Iterable, Iterator

from stook.properties.keys import LAST, NAME_END
from stook_ext.tree import Kind, Node

NOTHING = Node(Kind.NOTHING)
EVERYTHING = Node(Kind.NOT, children=[NOTHING])


def any_of(nodes: Iterable[Node]) -> Node:
    return Node(Kind.ANY, children=list(nodes) or [NOTHING])


def all_of(nodes: Iterable[Node]) -> Node:
    return Node(Kind.ALL, children=list(nodes))


def without(node: Node) -> Node:
    return Node(Kind.NOT, children=[node])


def unscored(node: Node) -> Node:
    return Node(Kind.FILTER, children=[node])


def keys_between(name: str, low: str, high: str, test: Callable[[str], bool] | None = None) -> Node:
    """`test`, like the ends, gets a keyword without its name."""
    start = name + NAME_END
    passes = test and (lambda keyword: test(keyword[len(start) :]))
    return Node(Kind.KEYS, detail=(start + low, start + high, passes))


def keys_starting(name: str, start: str, test: Callable[[str], bool] | None = None) -> Node:
    return keys_between(name, start, start + LAST, test)


def wanted_leaves(node: Node) -> Iterator[Node]:
    """The leaves with text that the query asks for, outside any property."""
    if node.kind <= Kind.PREFIX:
        yield node
    elif node.kind not in (Kind.NOT, Kind.FILTER) and node.kind < Kind.IN_FIELD:
        for child in (node.children or [])[: 1 if node.kind == Kind.BOOST else None]:
            yield from wanted_leaves(child)
