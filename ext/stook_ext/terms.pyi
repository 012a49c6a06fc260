from collections.abc import Callable

from stook_ext.mapping import Mapping

MOST_DOCUMENTS: int

class SegmentReader:
    stem: Callable[[bytes], bytes] | None

    def __init__(
        self,
        file: Mapping,
        sections: dict[str, tuple[int, int]],
        documents: int,
        total_length: int,
        seed: int,
        stem: Callable[[bytes], bytes] | None,
    ) -> None: ...
    def has_keywords(self) -> bool: ...
    def with_keyword(self, keyword: bytes) -> list[int]: ...
