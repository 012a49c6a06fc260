"""What is put into a catalog."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec

from stook.access import Access

Scalar = str | int | float | bool | datetime
PropertyValue = Scalar | Sequence[Scalar] | None

ASIDE = "\n\x1e\n"
"""What follows this in a body, such as a page's menus, is searched but fills no snippet."""


class Document(msgspec.Struct, gc=False):
    """One searchable thing. Its `url` is its identity in a catalog."""

    url: str
    title: str = ""
    body: str = ""
    access: Access | None = None
    """Who may read it. Omitted: anyone, unless it replaces a restricted document."""
    properties: Mapping[str, PropertyValue] | None = None
    modified: datetime | None = None
    """Without a time zone it is taken as UTC."""
    author: str | None = None
    size: int | None = None
    language: str | None = None
    """An ISO 639-1 code, if known. It overrides the catalog's unless that is "none"."""
    source: str | None = None
    """The name of the source that owns it."""
    container: str | None = None
    """The outermost archive or message that holds it, whose Access and fate it shares."""
