"""Who is asking, and of which catalogs."""

from collections.abc import Sequence

import stook
from stook.access import principal
from stook.errors import UsageError
from stook_server.home import Home
from stook_server.settings import Settings


def apply_to(catalog: stook.Catalog, settings: Settings) -> None:
    """Make the catalog follow stook.toml."""
    if (language := settings.language_of(catalog.name)) is not None:
        catalog.set_language(language)


def viewer_for(who: Sequence[str]) -> stook.Viewer:
    """One viewer who holds all of `who`. With nobody named, the home's owner, who sees all."""
    for name in who:
        try:
            principal(name)
        except UsageError:
            if ":" in name or not name.strip():
                raise
            raise UsageError(
                f"there is no account named {name!r}; name a principal, such as user:{name} or "
                f"group:{name}, or for crawled files the uid:N and each gid:N that `id` shows"
            ) from None
    return stook.Viewer(who) if who else stook.UNRESTRICTED


def searcher_for(home: Home, catalogs: Sequence[str]) -> stook.Searcher:
    """Of the named catalogs, or else of all."""
    return stook.Searcher(home.open_catalogs(catalogs))
