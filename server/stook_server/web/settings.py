"""The [server.page] table of stook.toml."""

from msgspec import Struct


class PageTable(Struct, frozen=True, kw_only=True):
    pass
