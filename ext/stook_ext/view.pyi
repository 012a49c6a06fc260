from collections.abc import Iterable
from typing import Any

from stook_ext.analyser import Analyser
from stook_ext.gates import Visible
from stook_ext.terms import SegmentReader

class View:
    owners: list[Any]
    """Of the segments in which anything is visible: the view's parts."""
    analysers: list[Analyser]
    notes: Any
    """Whatever its maker wants to keep with it."""
    documents: int
    size: int
    last_used: int
    """Greater for a view that has been searched more recently."""

    def __init__(self, segments: Iterable[tuple[object, SegmentReader, Visible, Analyser]]) -> None:
        """Each segment comes after its owner. The earlier one wins a tie."""
    def shows(self, part: int, doc: int) -> bool: ...
