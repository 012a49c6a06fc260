"""What a crawl tells its caller, as it goes and afterwards."""

from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from stook.errors import Error

Outcome = Literal[
    "success",
    "warning",
    "error",
    "folder-error",
    "top-level-error",
    "deleted",
    "held",  # it seems gone, and the brake keeps it
    "excluded",
    "robots",
    "skipped",  # another source has it, or another address stands for it
    "pending",
]
ERRORS: tuple[Outcome, ...] = ("error", "folder-error", "top-level-error")
PROBLEMS: tuple[Outcome, ...] = ("warning", *ERRORS, "held")

Kind = Literal["incremental", "full", "notified"]
State = Literal["running", "complete", "failed", "interrupted", "suspended", "cancelled"]


class CrawlError(Error):
    """A crawl cannot go on. What it has committed stays."""


class BusyError(CrawlError):
    """The source is being crawled already."""


class SuspendedError(BusyError):
    """The source is not crawled until it is resumed."""


class Note(NamedTuple):
    """A line of the log, before it has a source and a time."""

    url: str
    outcome: Outcome
    message: str
    remedy: str = ""


class Tally(msgspec.Struct, kw_only=True):
    """Counts files and pages, not their members. The seven after `found` add up to it."""

    found: int = 0
    added: int = 0
    updated: int = 0
    """Their content changed, or only their permissions."""
    unchanged: int = 0
    excluded: int = 0
    """Kept out by a rule, a setting, a limit or robots.txt."""
    skipped: int = 0
    """They belong to another source, or only lead to other addresses."""
    unread: int = 0
    """They could not be fetched."""
    unfinished: int = 0
    """The crawl was stopped before their turn."""

    deleted: int = 0
    warnings: int = 0
    """Files and members that were indexed without some or all of their text, and limits met."""
    errors: int = 0
    """Files, folders and start addresses that could not be read, and extractors that failed."""
    held: int = 0
    """They seem gone, but are kept until their deletion is confirmed."""
    members: int = 0
    """Attachments and archive members that were indexed."""
    failures: list[str] = []
    """A sentence for each start address that failed or whose deletions are held."""
    stopped: list[str] = []
    """A sentence if the crawl was suspended, cancelled or replaced."""

    @property
    def failed(self) -> bool:
        return bool(self.failures)

    @property
    def done(self) -> int:
        indexed = self.added + self.updated + self.unchanged
        return indexed + self.excluded + self.skipped + self.unread


class Record(msgspec.Struct, frozen=True, gc=False):
    """What happened to an address. A folder's address ends with a slash."""

    url: str
    source: str
    outcome: Outcome
    message: str
    remedy: str
    time: datetime
    crawl: int | None = None
    """The number of the crawl in which it did."""


class LogFilter(msgspec.Struct, frozen=True, kw_only=True):
    """Records must pass all that is given."""

    source: str | None = None
    outcomes: tuple[Outcome, ...] | None = None
    """None: all but plain success."""
    host: str | None = None
    address: str | None = None
    """A part of the address, in any case."""
    message: str | None = None
    crawl: int | None = None
    """What that crawl recorded, even if a later one has overtaken it."""


class Progress(msgspec.Struct, frozen=True, kw_only=True):
    source: str
    found: int
    done: int
    listing: bool
    """Whether `found` may still grow."""
    tally: Tally
    """The running crawl's own, so it goes on changing."""


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """One crawl in the history. It keeps its number when it is resumed."""

    number: int
    source: str
    kind: Kind
    state: State
    started: datetime
    ended: datetime | None = None
    resumed: bool = False
    tally: Tally | None = None
    """Since it was last resumed. While it runs, as of its last commit."""

    @property
    def resumable(self) -> bool:
        return self.state in ("running", "interrupted", "suspended")


Event = Progress | Record | Run
"""The Run comes first; Progress a few times a second; a Record for each problem."""


class SourceStatus(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    files: int
    warnings: int
    """Addresses whose last outcome is a warning, from whichever crawl."""
    errors: int
    held: int
    running: bool
    last: Run | None
    """Notified crawls aside."""


class Preview(msgspec.Struct, kw_only=True):
    """What a crawl would do, by address."""

    added: list[str] = []
    updated: list[str] = []
    removed: dict[str, str] = {}
    """With the reason."""
    tally: Tally = msgspec.field(default_factory=Tally)
