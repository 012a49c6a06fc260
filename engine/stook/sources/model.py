"""What a source tells the crawler. It never touches the index or the ledger."""

import io
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import datetime
from enum import Enum
from typing import Protocol

import msgspec

from stook.access import Access


class Entry(msgspec.Struct, gc=False):
    """One item of a listing. Its address is its folder's, followed by `name`."""

    name: str
    """Escaped as in an address, so without a slash."""
    stamp: bytes
    """Differs whenever the item's content or its own permissions may differ."""
    size: int = 0


class Folder(msgspec.Struct, gc=False):
    """A complete listing: an item that it leaves out is gone."""

    url: str
    """Ends with a slash."""
    access: Access
    """Who may reach the items: the gates of this folder and of all above it."""
    entries: Iterable[Entry]
    """Read at most once, and not at all if `digest` is as last time. Subfolders are not in it."""
    count: int
    digest: bytes
    """Differs whenever the entries do."""
    mounted: bool = False
    """It is the top of other storage, which could go away without its items being deleted."""
    partial: bool = False
    """It has only the items that the walk was asked for, so it shows nothing to be gone."""


class Item(msgspec.Struct, gc=False):
    """An item as fetched. Bytes and permissions are of the same moment."""

    url: str
    name: str
    """The file name as a person reads it."""
    data: bytes | io.FileIO
    """A large item comes as a seekable file, which `Source.release` closes."""
    size: int
    modified: datetime | None
    stamp: bytes | None
    """None if it might change again and keep its stamp; the next crawl then compares content."""
    inherited: Access
    """As Folder.access."""
    own: Access
    content_type: str | None = None
    """As its server states it."""


class Cause(Enum):
    MISSING = "missing"
    """It is not where a listing or a start address said. Only a later listing can delete it."""
    EXCLUDED = "excluded"
    """It must not be crawled. Its documents are deleted."""
    REFUSED = "refused"
    """It, or its permissions, may not be read. Its documents are kept, visible to nobody."""
    UNREACHABLE = "unreachable"
    """Nothing is known. Its documents are kept, with their permissions."""


class Failure(msgspec.Struct, gc=False):
    """An item, or a folder with all that is below it, could not be read."""

    url: str
    cause: Cause
    message: str
    reach: Access | None = None
    """The gates of those folders above it that could be read. They bind what is kept."""
    remedy: str = ""


class Source(Protocol):
    """A kind of place that holds documents. One object serves one crawl."""

    @property
    def starts(self) -> Sequence[str]:
        """The start addresses in the form that listings use, without a closing slash."""

    def walk(self, only: Sequence[str] | None = None) -> AsyncIterator[Sequence[Folder | Failure]]:
        """List everything under the start addresses, each folder once and before those below it.

        A folder that is not listed, and is not under a Failure, is gone. With `only`, list just
        those folders, with all below them, and those files, each in a partial listing.
        """

    async def fetch(self, urls: Sequence[str], limit: int) -> Sequence[Item | Failure]:
        """One answer for each listed item, in order. Those above `limit` bytes come as files."""

    async def release(self, item: Item) -> Item:
        """Close the item's file. Its stamp and access now hold for all that was read from it."""

    async def close(self) -> None:
        """Release everything, also in the middle of a walk."""
