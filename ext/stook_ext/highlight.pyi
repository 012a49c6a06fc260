from collections.abc import Callable

from _typeshed import ReadableBuffer

from stook_ext.tree import Node

class Highlighter:
    def __init__(self, tree: Node, stem: Callable[[bytes], bytes] | None) -> None: ...
    def passage(self, text: ReadableBuffer, size: int) -> tuple[int, int, list[tuple[int, int]]]:
        """Where the best passage of `size` words starts and ends, and each match in it, in bytes."""
