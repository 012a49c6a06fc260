"""What a crawl tells its caller, as it goes and afterwards."""

from datetime import datetime
from typing import Literal

import msgspec

from stook.errors import Error

Outcome = Literal["indexed", "pending", "warning", "error", "deleted", "held", "skipped"]


class CrawlError(Error):
    """A crawl cannot go on. What it has committed stays."""


class BusyError(CrawlError):
    """The source is being crawled already."""


class Tally(msgspec.Struct, kw_only=True):
    """The first four count files, not the members inside them."""

    added: int = 0
    updated: int = 0
    """Their content changed, or only their permissions."""
    unchanged: int = 0
    deleted: int = 0
    warnings: int = 0
    """Files and members that were indexed without some or all of their text."""
    errors: int = 0
    """Files, folders and start addresses that could not be read, and extractors that failed."""
    skipped: int = 0
    """Files that belong to another source."""
    held: int = 0
    """Files that seem gone, but are kept until their deletion is confirmed."""
    members: int = 0
    """Attachments and archive members that were indexed."""
    failures: list[str] = []
    """A sentence for each start address that failed or whose deletions are held."""

    @property
    def failed(self) -> bool:
        return bool(self.failures)


class Record(msgspec.Struct, frozen=True, gc=False):
    """The last thing that happened to an address. A folder's address ends with a slash."""

    url: str
    source: str
    outcome: Outcome
    message: str
    time: datetime


class Progress(msgspec.Struct, frozen=True, kw_only=True):
    source: str
    found: int
    """Files listed so far."""
    done: int
    listing: bool
    """Whether `found` may still grow."""
    tally: Tally
    """The running crawl's own, so it goes on changing."""


Event = Progress | Record
"""Progress comes a few times a second; a Record for each warning, error and held deletion."""


class SourceStatus(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    files: int
    warnings: int
    """Addresses whose last outcome is a warning, from whichever crawl."""
    errors: int
    held: int
    running: bool
    started: datetime | None
    """When the last crawl began."""
    ended: datetime | None
    """None while it runs, and if it was cut short."""
    tally: Tally | None
