"""Places that hold documents: one file a kind, behind the Source protocol."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from stook.errors import UsageError
from stook.sources.model import Cause, Entry, Failure, Folder, Item, Source

if TYPE_CHECKING:
    from stook.sources.web import WebSettings

__all__ = [
    "Cause",
    "Entry",
    "Failure",
    "Folder",
    "Item",
    "Source",
    "is_linked",
    "is_local",
    "kind_of",
    "open_source",
]

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")
_KINDS = {"file": "local", "http": "web", "https": "web", "dav": "dav", "davs": "dav"}


def is_linked(address: str) -> bool:
    """Whether such addresses are found by links, not in listings."""
    return address[:8].lower().startswith(("http://", "https://"))


def is_local(start: str) -> bool:
    scheme = _SCHEME.match(start)
    return not scheme or scheme[1].lower() == "file"


def kind_of(start: str) -> str:
    """Raises UsageError if no kind of source reads it."""
    scheme = found[1].lower() if (found := _SCHEME.match(start)) else "file"
    if scheme not in _KINDS:
        raise UsageError(
            f"cannot crawl {scheme}: addresses; a start address is a local folder or file, "
            "or begins with http, https, dav or davs"
        )
    return _KINDS[scheme]


def open_source(
    starts: Sequence[str],
    *,
    never: Iterable[Path],
    has_readers: bool,
    prune: Callable[[str], str | None],
    keeps_out: Callable[[str, int], bool],
    web: WebSettings,
    state: Path,
    account_for: Callable[[str], str | None],
) -> Source:
    """The kind of source that lists `starts`. Nothing is listed or held open yet.

    `prune` gives the reason for which a folder is not to be listed, if there is one.
    `keeps_out` tells whether a file of that address and size is to be left alone.
    """
    kinds = set(map(kind_of, starts))
    if len(kinds) > 1:
        raise UsageError("local folders and WebDAV folders cannot be in one source")
    if kinds == {"dav"}:
        from stook.sources.dav import DavSource

        return DavSource(
            starts,
            web=web,
            state=state,
            has_readers=has_readers,
            account_for=account_for,
            prune=prune,
            keeps_out=keeps_out,
        )
    from stook.sources.local import LocalSource

    return LocalSource(starts, never, has_readers, prune)
