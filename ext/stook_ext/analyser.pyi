from collections.abc import Callable, Iterable

from stook_ext.engine import Request
from stook_ext.tree import Node

class Analyser:
    stem: Callable[[bytes], bytes] | None
    plain: bool

    def __init__(
        self,
        stem: Callable[[bytes], bytes] | None,
        noise_words: Iterable[str],
        resolve: Callable[[Node, Request], Node],
        rewrite: Callable[[Node], Node] | None,
        outdated: bool,
    ) -> None:
        """`resolve` is given each restriction, and `rewrite` the whole tree before that.

        `outdated` says that the segments were made with another version of the stemmer.
        """
