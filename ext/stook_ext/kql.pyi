from stook_ext.tree import Node

MOST_DEPTH: int
MOST_RESTRICTIONS: int

def parse(query: str, any_word: bool = False) -> Node:
    """Like the others here, it raises QueryError."""

def check_size(query: str) -> int: ...
def near(query: str, start: int, ordered: bool, distance: int, left: Node, right: Node) -> Node: ...
