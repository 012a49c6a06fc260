from collections.abc import Callable

from _typeshed import ReadableBuffer

from stook_ext.tree import Node

class Highlighter:
    def __init__(self, tree: Node, stem: Callable[[bytes], bytes] | None) -> None: ...
    def passage(self, text: ReadableBuffer, size: int) -> tuple[int, int, list[tuple[int, int]]]:
        """The start and end of the best passage of `size` words and of its matches, in bytes."""
