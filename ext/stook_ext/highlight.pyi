from _typeshed import ReadableBuffer

from stook_ext.analyser import Analyser
from stook_ext.engine import Request
from stook_ext.tree import Node

class Highlighter:
    def __init__(self, tree: Node, analyser: Analyser, request: Request) -> None: ...
    def passage(self, text: ReadableBuffer, size: int) -> tuple[int, int, list[tuple[int, int]]]:
        """The start and end of the best passage of `size` words and of its matches, in bytes."""
