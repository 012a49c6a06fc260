"""PROPFIND: what is asked, and reading the answer (RFC 4918)."""

from urllib.parse import quote, unquote_to_bytes

import msgspec
from lxml import etree

from stook.extract import Unreadable, markup
from stook.extract.markup import Element
from stook.sources.web.addresses import host_of, resolve
from stook.sources.web.trouble import Trouble

_ASKED = (
    *("resourcetype", "getetag", "getlastmodified", "getcontentlength"),
    *("acl", "owner", "group", "inherited-acl-set"),
)
QUESTION = (
    '<?xml version="1.0" encoding="utf-8"?><propfind xmlns="DAV:"><prop>'
    + "".join(f"<{name}/>" for name in _ASKED)
    + "</prop></propfind>"
).encode()


class Resource(msgspec.Struct):
    path: str
    """Spelt as by `spelt`, without a closing slash."""
    status: int
    properties: dict[str, Element]
    """Those that were given, by their names in the DAV: namespace."""
    withheld: set[str]
    """Those that it has, or may have, but that were not given."""

    def text(self, name: str) -> str:
        found = self.properties.get(name)
        return "" if found is None else (found.text or "").strip()

    @property
    def is_folder(self) -> bool:
        kind = self.properties.get("resourcetype")
        return kind is not None and kind.find("{DAV:}collection") is not None

    @property
    def size(self) -> int:
        length = self.text("getcontentlength")
        return int(length) if length.isdecimal() and len(length) < 19 else 0

    @property
    def version(self) -> str:
        """Empty if the server gives nothing that would show a change."""
        # Apache marks an ETag as weak for the first second.
        marks = self.text("getetag").removeprefix("W/") + self.text("getlastmodified")
        return marks and f"{marks} {self.size}"


def spelt(path: str) -> str:
    """Servers differ in what they escape."""
    return "/".join(quote(unquote_to_bytes(step), "") for step in path.split("/"))


def path_of(url: str) -> str:
    return spelt("/" + url.split("/", 3)[3]).removesuffix("/")


def read_listing(url: str, data: bytes) -> list[Resource]:
    """Raises Trouble unless the answer is whole, since what a listing lacks is deleted."""
    try:
        root = markup.parse([data])
    except (etree.XMLSyntaxError, Unreadable):
        raise broken("is not well-formed XML, or declares entities") from None
    if root.tag != "{DAV:}multistatus":
        raise broken("is not a WebDAV listing")
    resources = []
    for response in root.iterchildren("{DAV:}response"):
        status = _status(response)
        if status == 507:
            raise broken("was cut short by the server")
        given: dict[str, Element] = {}
        withheld: set[str] = set()
        for group in response.iterchildren("{DAV:}propstat"):
            found = {markup.local_name(each): each for each in group.iterfind("{DAV:}prop/{DAV:}*")}
            if _status(group) == 200:
                given |= found
            elif _status(group) != 404:
                withheld.update(found)
        for href in response.iterchildren("{DAV:}href"):
            # Some servers leave these unescaped. Behind a proxy, some name another host.
            written = (href.text or "").strip()
            for character in "#?;\\(":
                written = written.replace(character, f"%{ord(character):02X}")
            if target := resolve(url, written):
                resources.append(Resource(path_of(target), status, given, withheld))
    return resources


def principal_address(base: str, href: str) -> str:
    """Its path if it is on the server's own host, and else all of it."""
    url = resolve(base, href.strip())
    if url and host_of(url) == host_of(base):
        return path_of(url)
    return (url or href).removesuffix("/")


def broken(how: str) -> Trouble:
    return Trouble(f"the server's listing {how}", "check that it is a WebDAV folder")


def _status(element: Element) -> int:
    words = (element.findtext("{DAV:}status") or "HTTP/1.1 200").split()
    return int(words[1]) if len(words) > 1 and words[1].isdecimal() else 500
