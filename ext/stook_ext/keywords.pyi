from stook_ext.tree import Node

def parse(query: str, any_word: bool = False) -> Node:
    """Raises QueryError."""
