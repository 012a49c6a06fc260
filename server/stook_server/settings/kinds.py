"""The kinds of value that the tables of stook.toml share."""

import re
from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from stook.access import principal
from stook.analysis.languages import checked_language
from stook_server.names import check_name

Keys = tuple[str | int, ...]
"""The way to a setting. A number is a place in an array of tables."""


class Fault(Exception):
    """The setting at `keys`, counted from the top of the file, is wrong."""

    def __init__(self, keys: Keys, cause: str) -> None:
        self.keys = keys
        self.cause = cause


def must_be(
    description: str,
    check: Callable[[Any], object] | None = None,
    read: Callable[[str], object] | None = None,
    **bounds: Any,
) -> Meta:
    """`check` gets the value, or each item of a list, and raises UsageError for a wrong one.

    `read` turns text into a value, before the type and the bounds are checked.
    """
    return Meta(description=description, extra={"check": check, "read": read}, **bounds)


def stated(table: Struct, *keys: str) -> dict[str, Any]:
    """The table's values that are not None; with `keys`, only those."""
    values = structs.asdict(table)
    return {key: values[key] for key in keys or values if values.get(key) is not None}


def _check_catalog(name: str) -> None:
    check_name(name, "catalog")


def _check_source(name: str) -> None:
    check_name(name, "source")


def _read_size(text: str) -> object:
    if found := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?) ?([KMGT])(I?)B", text.upper()):
        unit = (1024 if found[3] else 1000) ** ("KMGT".index(found[2]) + 1)
        return round(float(found[1]) * unit)
    return text


Switch = Annotated[bool, must_be("true or false")]
Text = Annotated[str, must_be("text in quotes")]
Texts = Annotated[tuple[str, ...], must_be("a list of texts in quotes")]
Count = Annotated[int, must_be("a whole number above 0 and below a billion", gt=0, lt=10**9)]
Size = Annotated[int, must_be('a size such as "512 MiB"', read=_read_size, gt=0, lt=1 << 62)]
Memory = Annotated[
    int, must_be('a size of "256 MiB" or more', read=_read_size, ge=256 << 20, lt=1 << 62)
]
Seconds = Annotated[float, must_be("a number of seconds above 0, up to 86400", gt=0, le=86_400)]
Number = Annotated[int, must_be("a whole number, 0 or more", ge=0, lt=10**9)]
CatalogName = Annotated[str, must_be("a name in quotes", _check_catalog)]
SourceName = Annotated[str, must_be("a name in quotes", _check_source)]
Language = Annotated[str, must_be('"auto", "none" or a code such as "en"', checked_language)]
Principals = Annotated[
    tuple[str, ...], must_be('a list of principals such as ["group:staff"]', principal)
]
