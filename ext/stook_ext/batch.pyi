from stook_ext.memory import Buffer

LARGEST_TEXT: int

class Batch:
    labels: Buffer
    label_ends: Buffer
    tie_keys: Buffer
    tags: Buffer
    """Each document's `sequence` and `access`, as 64-bit numbers."""

    def __len__(self) -> int: ...
    def clear(self) -> None: ...
    def add(
        self,
        label: bytes,
        title: str,
        body: str,
        file_name: str,
        keyword: bytes,
        details: bytes,
        modified: int,
        address_hash: int,
        sequence: int,
        access: int,
    ) -> int:
        """Returns the batch's size in bytes. OverflowError past LARGEST_TEXT."""
    def blocks(self, start: int, end: int, block_size: int) -> list[tuple[int, memoryview]]:
        """The stored records of these documents, in blocks, each with its number of records."""
