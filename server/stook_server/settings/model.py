"""Every key of stook.toml. A key is here only if it does something."""

import re
from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta, Struct

from stook.access import principal
from stook.analysis.languages import checked_language
from stook.errors import UsageError
from stook_server.names import DEFAULT_CATALOG, check_name


def _must_be(
    description: str,
    check: Callable[[Any], object] | None = None,
    read: Callable[[str], object] | None = None,
    **bounds: Any,
) -> Meta:
    """`check` gets the value, or each item of a list, and raises UsageError for a wrong one.

    `read` turns text into a value, before the type and the bounds are checked.
    """
    return Meta(description=description, extra={"check": check, "read": read}, **bounds)


def _check_catalog(name: str) -> None:
    check_name(name, "catalog")


def _check_source(name: str) -> None:
    check_name(name, "source")


def _check_start(start: str) -> None:
    if not start or "\0" in start:
        raise UsageError(f"{start!r} is not a path")


def _check_encoding(encoding: str) -> None:
    try:
        b"a".decode(encoding, "replace")
    except (LookupError, ValueError):
        from stook.extract import Options  # knows more names, but would slow every search

        Options(encoding=encoding)


def _check_ocr_language(language: str) -> None:
    from stook.extract import Options

    Options(ocr_languages=(language,))


def _read_size(text: str) -> object:
    if found := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?) ?([KMGT])(I?)B", text.upper()):
        unit = (1024 if found[3] else 1000) ** ("KMGT".index(found[2]) + 1)
        return round(float(found[1]) * unit)
    return text


Switch = Annotated[bool, _must_be("true or false")]
Text = Annotated[str, _must_be("text in quotes")]
Texts = Annotated[tuple[str, ...], _must_be("a list of texts in quotes")]
Count = Annotated[int, _must_be("a whole number above 0 and below a billion", gt=0, lt=10**9)]
Size = Annotated[int, _must_be('a size such as "512 MiB"', read=_read_size, gt=0, lt=1 << 62)]
Memory = Annotated[
    int, _must_be('a size of "256 MiB" or more', read=_read_size, ge=256 << 20, lt=1 << 62)
]
Seconds = Annotated[float, _must_be("a number of seconds above 0, up to 86400", gt=0, le=86_400)]
CatalogName = Annotated[str, _must_be("a name in quotes", _check_catalog)]
SourceName = Annotated[str, _must_be("a name in quotes", _check_source)]
Language = Annotated[str, _must_be('"auto", "none" or a code such as "en"', checked_language)]
Encoding = Annotated[str, _must_be('an encoding such as "windows-1252"', _check_encoding)]
Starts = Annotated[
    tuple[str, ...], _must_be('a list of paths such as ["/srv/hr"]', _check_start, min_length=1)
]
OcrLanguages = Annotated[
    tuple[str, ...], _must_be('a list such as ["eng", "fra"]', _check_ocr_language, min_length=1)
]
Program = Annotated[
    tuple[str, ...],
    _must_be('a program and its arguments, such as ["catdvi", "{file}"]', min_length=1),
]
Output = Annotated[str, _must_be('"text" or "html"', pattern=r"^(text|html)\Z")]
Principals = Annotated[
    tuple[str, ...], _must_be('a list of principals such as ["group:staff"]', principal)
]


class CatalogTable(Struct, frozen=True, kw_only=True):
    language: Language | None = None
    """None leaves the catalog's own, which a program may have chosen."""


class SourceTable(Struct, frozen=True, kw_only=True):
    start: Starts
    catalog: CatalogName = DEFAULT_CATALOG
    readers: Principals | None = None
    ocr: Switch = False
    ocr_languages: OcrLanguages = ("eng",)
    encoding: Encoding | None = None


class ExtractorTable(Struct, frozen=True, kw_only=True):
    command: Program
    extensions: Texts = ()
    types: Texts = ()
    output: Output = "text"
    version: Text = ""

    def __post_init__(self) -> None:
        if not self.command[0]:
            raise UsageError("has a command that names no program")
        if not self.extensions and not self.types:
            raise UsageError("needs the key 'extensions' or 'types', to say which files it reads")


class LimitsTable(Struct, frozen=True, kw_only=True):
    """For one file. None leaves the library's default."""

    seconds: Seconds | None = None
    memory: Memory | None = None
    size: Size | None = None
    text: Count | None = None
    ocr_pages: Count | None = None
    depth: Count | None = None
    members: Count | None = None
    expanded: Size | None = None


class CrawlerTable(Struct, frozen=True, kw_only=True):
    """None leaves the library's default."""

    workers: Count | None = None
    commit_seconds: Seconds | None = None
    commit_documents: Count | None = None


class Settings(Struct, frozen=True, kw_only=True):
    crawler: CrawlerTable = CrawlerTable()
    limits: LimitsTable = LimitsTable()
    extractors: dict[Text, ExtractorTable] = {}
    catalogs: dict[CatalogName, CatalogTable] = {}
    sources: dict[SourceName, SourceTable] = {}

    def language_of(self, catalog: str) -> str | None:
        return self.catalogs.get(catalog, CatalogTable()).language
