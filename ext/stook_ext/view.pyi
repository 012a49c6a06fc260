from collections.abc import Iterable

from stook_ext.gates import Visible
from stook_ext.terms import SegmentReader

class View:
    size: int
    last_used: int
    """Greater for a view that has been searched more recently."""

    def __init__(self, segments: Iterable[tuple[object, SegmentReader, Visible]]) -> None:
        """The first of each three comes back with the hits. The earlier segment wins a tie."""
