"""What an administrator says about one source."""

import msgspec

from stook.access import Access
from stook.errors import UsageError
from stook.extract import Command, Limits, Options

LEAST_MEMORY = 256 << 20


class SourceSettings(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    start: tuple[str, ...]
    """Paths or file: addresses, of folders or single files."""
    readers: tuple[str, ...] | None = None
    """Who may read its documents, in place of their own permissions. Empty: nobody."""
    ocr: bool = False
    ocr_languages: tuple[str, ...] = ("eng",)
    encoding: str | None = None
    """Of text that neither states its own nor is UTF-8. None: detect it."""
    extractors: tuple[Command, ...] = ()
    limits: Limits = msgspec.field(default_factory=Limits)
    seconds: float | None = None
    """The time limit for extracting one file. None: a minute, and more for large files and OCR."""
    memory: int = 4 << 30
    """Bytes of address space for each extraction process."""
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
        for setting in ("seconds", "workers", "commit_seconds", "commit_documents"):
            if (value := getattr(self, setting)) is not None and not 0 < value < 10**9:
                raise UsageError(f"{setting} must be above 0 and below a billion, not {value}")
        if not LEAST_MEMORY <= self.memory < 1 << 62:
            raise UsageError(f"memory is in bytes, {LEAST_MEMORY} or more, not {self.memory}")
        self.readers_access()
        self.options()

    def options(self) -> Options:
        return Options(
            ocr=self.ocr,
            ocr_languages=self.ocr_languages,
            encoding=self.encoding,
            commands=tuple(self.extractors),
            limits=self.limits,
        )

    def readers_access(self) -> Access | None:
        return None if self.readers is None else Access.of(allow=self.readers)
