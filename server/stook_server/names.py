"""The names of catalogs and sources, and help with mistyped names."""

import re
import unicodedata
from collections.abc import Container, Iterable
from itertools import count
from pathlib import PurePath

from stook.errors import UsageError

DEFAULT_CATALOG = "main"
LONGEST_NAME = 48  # in characters, so that any name fits into a file name of 255 bytes

_NAME = re.compile(rf"\w[\w.-]{{0,{LONGEST_NAME - 1}}}")


def check_name(name: str, kind: str) -> str:
    """A name that passes is one harmless segment of a path or an address."""
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{name!r} cannot name a {kind}: use up to {LONGEST_NAME} letters, digits, "
            "underscores, dots and hyphens, with no dot or hyphen first"
        )
    return name


def name_for(path: PurePath, taken: Container[str]) -> str:
    """For /srv/hr/docs: docs, else hr-docs, else docs-2 and so on."""
    own = _slug(path.name) or "files"
    for name in own, _slug(f"{path.parent.name}-{own}"):
        if name not in taken:
            return name
    numbered = (f"{own[: LONGEST_NAME - 8]}-{number}" for number in count(2))
    return next(name for name in numbered if name not in taken)


def _slug(text: str) -> str:
    words = re.findall(r"\w+", unicodedata.normalize("NFC", text.lower()))
    return "-".join(words)[:LONGEST_NAME].rstrip("-")


def nearest(word: str, known: Iterable[str], cutoff: float = 0) -> str | None:
    """The known word that is most like `word`, if it is at least `cutoff` (0 to 1) alike."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word.lower(), list(known), 1, cutoff)), None)


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a catalog or a source that is not there."""
    if close := nearest(name, known, cutoff=0.6):
        return UsageError(f"there is no {kind} named {name!r}; did you mean {close!r}?")
    return UsageError(f"there is no {kind} named {name!r}; `stook {kind} list` shows them")
