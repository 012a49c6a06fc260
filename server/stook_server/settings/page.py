"""The [server.page] table of stook.toml."""

from typing import Annotated

from msgspec import Struct

from stook_server.settings.crawling import Zone
from stook_server.settings.kinds import must_be

LANGUAGES = ("en", "fr", "zh")

Name = Annotated[str, must_be("a name of up to 48 characters", pattern=r"^[^\x00-\x1f]{1,48}\Z")]
Picture = Annotated[
    str,
    must_be(
        "the path of an SVG, PNG, JPEG, WebP or GIF file",
        pattern=r"(?i)^[^\x00]+\.(svg|png|jpe?g|webp|gif)\Z",
    ),
]
Folder = Annotated[str, must_be("a path in quotes", pattern=r"^[^\x00]+\Z")]
Colour = Annotated[str, must_be('a colour such as "#0b6e4f"', pattern=r"^#([0-9A-Fa-f]{3}){1,2}\Z")]
Language = Annotated[
    str, must_be(f"one of {', '.join(LANGUAGES)}", pattern=rf"^({'|'.join(LANGUAGES)})\Z")
]
Origins = Annotated[
    tuple[Annotated[str, must_be("an origin", pattern=r"^https?://[a-z0-9.:\[\]-]+\Z")], ...],
    must_be('a list such as ["https://intranet.example.org"], in lower case and with no path'),
]


class PageTable(Struct, frozen=True, kw_only=True):
    name: Name = "stook"
    logo: Picture | None = None
    colour: Colour | None = None
    folder: Folder | None = None
    """Its templates/ and static/ take the place of stook's own, file by file."""
    language: Language = "en"
    """For a browser that asks for none that the pages have."""
    timezone: Zone | None = None
    """For a browser that does not tell its own. None is the machine's."""
    origins: Origins = ()
    """Sites whose scripts may call the API as whoever is signed in."""
