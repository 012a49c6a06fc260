"""The tables of stook.toml that decide answers."""

from msgspec import Struct

from stook_server.settings.kinds import Language


class CatalogTable(Struct, frozen=True, kw_only=True):
    language: Language | None = None
    """None leaves the catalog's own, which a program may have chosen."""


class SearchTable(Struct, frozen=True, kw_only=True):
    pass
