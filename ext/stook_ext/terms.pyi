from stook_ext.mapping import Mapping

MOST_DOCUMENTS: int

class SegmentReader:
    def __init__(
        self,
        file: Mapping,
        sections: dict[str, tuple[int, int]],
        documents: int,
        total_length: int,
        seed: int,
    ) -> None: ...
    def number(self, column: int, doc: int) -> int | None:
        """Column 0 is when it was modified, 1 its size, 2 when it was created."""
    def labelled_as(self, doc: int) -> str: ...
    def keywords(self, low: str, high: str, most: int) -> list[str]: ...
    def with_keyword(self, keyword: str) -> list[int]: ...
    def labelled(self, prefixes: list[bytes]) -> list[int]:
        """The documents whose label begins with one of these, which ascend."""
