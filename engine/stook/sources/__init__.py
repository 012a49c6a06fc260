"""Places that hold documents: one file a kind, behind the Source protocol."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from stook.errors import UsageError
from stook.sources.model import Cause, Entry, Failure, Folder, Item, Source

__all__ = ["Cause", "Entry", "Failure", "Folder", "Item", "Source", "open_source"]

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")


def open_source(starts: Sequence[str], *, never: Iterable[Path], has_readers: bool) -> Source:
    """The kind of source that reads `starts`. Nothing is listed or held open yet."""
    from stook.sources.local import LocalSource

    for start in starts:
        if (scheme := _SCHEME.match(start)) and scheme[1].lower() != "file":
            raise UsageError(
                f"cannot crawl {scheme[1]}: addresses; a start address is a local folder or file"
            )
    return LocalSource(starts, never, has_readers)
