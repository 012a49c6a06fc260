"""What an administrator says about one source."""

import msgspec

from stook.access import Access
from stook.errors import UsageError


class SourceSettings(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    start: tuple[str, ...]
    """Paths or file: addresses, of folders or single files."""
    readers: tuple[str, ...] | None = None
    """Who may read its documents, in place of their own permissions. Empty: nobody."""
    ocr: bool = False
    encoding: str | None = None
    """Of text files that do not state theirs. None: detect it."""
    workers: int | None = None
    """Extraction processes. None: one a core."""
    commit_seconds: float = 30
    """How often a long crawl makes its work searchable."""
    commit_documents: int = 100_000

    def __post_init__(self) -> None:
        if not self.name:
            raise UsageError("a source needs a name")
        if isinstance(self.start, str) or not self.start:
            raise UsageError(f"the source {self.name!r} needs a list of start addresses")
        for setting in ("workers", "commit_seconds", "commit_documents"):
            if (value := getattr(self, setting)) is not None and not value > 0:
                raise UsageError(f"{setting} must be above 0, not {value}")
        self.readers_access()

    def readers_access(self) -> Access | None:
        return None if self.readers is None else Access.of(allow=self.readers)
