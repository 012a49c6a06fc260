"""Every key of stook.toml. A key is here only if it does something."""

from typing import Annotated

from msgspec import Struct

from stook.access import principal
from stook.analysis.languages import checked_language
from stook.errors import UsageError
from stook_server.names import DEFAULT_CATALOG, check_name
from stook_server.settings.kinds import Count, Memory, Seconds, Size, Switch, Text, Texts, must_be
from stook_server.settings.serving import ServerTable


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


CatalogName = Annotated[str, must_be("a name in quotes", _check_catalog)]
SourceName = Annotated[str, must_be("a name in quotes", _check_source)]
Language = Annotated[str, must_be('"auto", "none" or a code such as "en"', checked_language)]
Encoding = Annotated[str, must_be('an encoding such as "windows-1252"', _check_encoding)]
Starts = Annotated[
    tuple[str, ...], must_be('a list of paths such as ["/srv/hr"]', _check_start, min_length=1)
]
OcrLanguages = Annotated[
    tuple[str, ...], must_be('a list such as ["eng", "fra"]', _check_ocr_language, min_length=1)
]
Program = Annotated[
    tuple[str, ...],
    must_be('a program and its arguments, such as ["catdvi", "{file}"]', min_length=1),
]
Output = Annotated[str, must_be('"text" or "html"', pattern=r"^(text|html)\Z")]
Principals = Annotated[
    tuple[str, ...], must_be('a list of principals such as ["group:staff"]', principal)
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
    server: ServerTable = ServerTable()
    crawler: CrawlerTable = CrawlerTable()
    limits: LimitsTable = LimitsTable()
    extractors: dict[Text, ExtractorTable] = {}
    catalogs: dict[CatalogName, CatalogTable] = {}
    sources: dict[SourceName, SourceTable] = {}

    def language_of(self, catalog: str) -> str | None:
        return self.catalogs.get(catalog, CatalogTable()).language
