from _typeshed import ReadableBuffer

from stook_ext.analyser import Analyser
from stook_ext.engine import Request
from stook_ext.tree import Node

class Highlighter:
    def __init__(self, tree: Node, analyser: Analyser, request: Request, by_initial: bool) -> None:
        """`by_initial` says that the stemmer never changes a word's first letter."""
    def snippet(self, text: ReadableBuffer, size: int) -> tuple[str, list[tuple[int, int]]]:
        """The best passage of `size` words, and where its matches lie in its code points."""
    def matches(self, text: ReadableBuffer) -> list[tuple[int, int]]:
        """Where each starts and ends, in bytes."""
