from typing import Any, Generic, Protocol, TypeVar

from stook_ext.tree import Node
from stook_ext.view import View

class _Viewer(Protocol):
    key: bytes

def note_commit() -> None:
    """Makes every Engine in this process look for new commits before its next search."""

class Ranking:
    total: int | None
    _tree: Node

    def _ranked(self) -> list[tuple[Any, int, float]]:
        """Each hit's segment, as given to the View, its document and its score."""

_Results = TypeVar("_Results", bound=Ranking)

class Engine(Generic[_Results]):
    """A subclass gives `_refresh()`, which empties `_views` if there is a newer commit, and
    `_make_view(viewer)`."""

    _views: dict[bytes | None, View]

    def __init__(self, results_type: type[_Results], viewer_type: type) -> None: ...
    def _freshen(self) -> None: ...
    def search(
        self,
        query: str,
        *,
        viewer: _Viewer | None = None,
        limit: int = 10,
        offset: int = 0,
        match: str = "all",
        count: bool = True,
        timeout: float | None = None,
    ) -> _Results:
        """The best documents for `query` among those that `viewer` may read."""
    def count(
        self,
        query: str,
        *,
        viewer: _Viewer | None = None,
        match: str = "all",
        timeout: float | None = None,
    ) -> int:
        """How many of the documents that `viewer` may read match `query`."""
