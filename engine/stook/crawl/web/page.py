"""What is remembered of a page, so that its links can be followed without reading it again."""

import re
from functools import lru_cache

import mmh3
import msgspec

from stook.crawl.web import traps
from stook.extract import Extraction, Links
from stook.sources.web.addresses import SCHEMES, looks_like_sign_in, resolve
from stook.sources.web.robots import directives

_CANONICAL_HEADER = re.compile(r"""<([^<>]*)>[^,<]*;\s*rel\s*=\s*"?canonical\b""", re.I)
_FRONT_PAGE = re.compile(r"(?:(?:index|default|home|start)(?:\.\w+)?/?)?(?:\?|$)", re.I)
_resolve_often = lru_cache(maxsize=16384)(resolve)
"""The pages of one folder share most of their links."""


class Page(msgspec.Struct, array_like=True):
    links: list[str] = []
    onward: list[str] = []
    """Those of `links` that continue a chain."""
    gist: int = 0
    forwards: list[str] = []
    """Where it redirects or refreshes to. That costs no hop."""
    canonical: str | None = None
    """If that is another address."""
    noindex: bool = False
    sign_in: bool = False
    links_cut: bool = False
    text: int = 0
    """A hash."""
    size: int = 0
    zone: int = 0
    """Of its host."""
    is_document: bool = False
    is_waiting: bool = False
    """For the outcome of its canonical address."""
    content: bytes | None = None
    """The stamp of the document that was made from the same bytes."""
    reading: str = ""
    """The settings and the account that it was read with."""
    headers: "Headers | None" = None
    validators: dict[str, str] = {}
    """The headers that ask whether it has changed."""


class Headers(msgspec.Struct, frozen=True, array_like=True):
    """Those of an answer that bear on what is made of its bytes."""

    content_type: str | None = None
    robots: tuple[str, ...] = ()
    link: str = ""
    refresh: str = ""


class Digester(msgspec.Struct, array_like=True):
    """Makes a Page of an extraction. It runs in the worker, where links cost the crawl least."""

    url: str
    headers: Headers
    token: str | None
    """The crawler's name to robots directives. None: they are ignored."""
    drop: tuple[str, ...]
    most_links: int

    def __call__(self, extraction: Extraction) -> Page:
        found, extraction.links = extraction.links or Links(), None
        told = self._directives(found)
        base = (found.base and resolve(self.url, found.base)) or self.url
        page = Page(noindex="noindex" in told, sign_in=found.sign_in, headers=self.headers)
        page.text = mmh3.hash64(extraction.text)[0]
        if "nofollow" not in told:
            written = found.targets if self.token else found.targets + found.discouraged
            targets = list(dict.fromkeys([target.partition("#")[0] for target in written]))
            page.links_cut = len(targets) > self.most_links
            folder, drop = base.partition("?")[0].rpartition("/")[0] + "/", self.drop
            links = [
                _resolve_often(folder, each, drop)
                if each[0].isalnum() or each[0] in "./"
                else resolve(base, each, drop)
                for each in targets[: self.most_links]
                if each
            ]
            page.links = list(filter(None, dict.fromkeys(links)))
        if self.url.startswith(SCHEMES):
            if onward := traps.continuations(self.url, page.links):
                page.onward = onward
                page.gist = traps.gist(self.url, extraction.text, page.links, onward)
            page.canonical = self._canonical(found, base)
        if forward := self._forward(found, base):
            page.forwards = [forward]
            page.sign_in |= looks_like_sign_in(forward) and len(extraction.text) < 200
        return page

    def _directives(self, found: Links) -> set[str]:
        if self.token is None:
            return set()
        meta = found.meta
        values = (*self.headers.robots, *meta.get("robots", ()), *meta.get(self.token, ()))
        return directives(values, self.token) if values else set()

    def _canonical(self, found: Links, base: str) -> str | None:
        stated = _CANONICAL_HEADER.search(self.headers.link)
        target, base = (stated[1], self.url) if stated else (found.canonical, base)
        url = target and resolve(base, target, self.drop)
        if not url or url == self.url:
            return None
        # A template that names the front page on every page would empty the catalog.
        if not url.split("/", 3)[3] and not _FRONT_PAGE.match(self.url.split("/", 3)[3]):
            return None
        return url

    def _forward(self, found: Links, base: str) -> str | None:
        target = found.refresh
        if not target and self.headers.refresh:
            from stook.extract.hyperlinks import refresh_target

            target = refresh_target(self.headers.refresh)
        url = target and resolve(base, target, self.drop)
        return url if url and url != self.url else None
