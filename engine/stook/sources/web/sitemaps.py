"""Reads sitemaps: XML, sitemap indexes and plain lists, compressed or not."""

import zlib
from typing import NamedTuple
from xml.parsers import expat

from stook.sources.web.trouble import Trouble

MOST_BYTES = 50 << 20
"""The protocol's own limit."""
_REMEDY = "repair the sitemap, or set sitemaps = false"


class Sitemap(NamedTuple):
    pages: list[str]
    sitemaps: list[str]


def read_sitemap(data: bytes) -> Sitemap:
    """Raises Trouble."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = zlib.decompressobj(31).decompress(data, MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise Trouble(f"the sitemap is over the limit of {MOST_BYTES:,} bytes", _REMEDY)
        data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
        if data.startswith(b"http"):
            return Sitemap(data.decode(errors="replace").split(), [])
        if b"<html" in data[:1024].lower() or b"<" not in data[:4]:
            raise ValueError("it is neither XML nor a list of addresses")
        return _read_xml(data)
    except (zlib.error, expat.ExpatError, LookupError, ValueError) as error:
        raise Trouble(f"the sitemap cannot be read ({error})", _REMEDY) from None


def _read_xml(data: bytes) -> Sitemap:
    found = Sitemap([], [])
    path: list[str] = []
    text: list[str] = []

    def enter(name: str, attributes: object) -> None:
        path.append(name.rpartition(":")[2])
        text.clear()

    def leave(name: str) -> None:
        if path.pop() == "loc" and path[-1:] in (["url"], ["sitemap"]):
            (found.pages if path[-1] == "url" else found.sitemaps).append("".join(text).strip())

    def refuse(*declaration: object) -> None:
        raise ValueError("it declares XML entities")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.CharacterDataHandler, parser.EntityDeclHandler = text.append, refuse
    parser.Parse(data, True)
    return found
