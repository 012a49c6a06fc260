from _typeshed import ReadableBuffer

from stook_ext.memory import Buffer
from stook_ext.terms import SegmentReader

class Values:
    """Values are numbered from 1 in the order of their keys; 0 is none."""

    lowest: Buffer
    """Each document's first value, as a 32-bit number."""

    @staticmethod
    def of_keywords(reader: SegmentReader, low: str, high: str) -> Values:
        """Its keys are the keywords from `low` to before `high`, without `low`."""
    @staticmethod
    def of_numbers(numbers: ReadableBuffer, keys: list[str]) -> Values: ...
    def coarser(self, firsts: list[int]) -> Values:
        """With each run of values as one: `firsts` gives each number that of its run's first."""
    def __len__(self) -> int: ...
    def key(self, number: int) -> str: ...
    def sortable(self, highest: bool) -> memoryview:
        """Each document's first or last value, with one number for all its spellings."""
