"""From what a person types to the address that a catalog has."""

import os
import re
from collections.abc import Iterable

from stook.errors import UsageError
from stook.sources import is_linked, is_local
from stook.sources.descent import parts_of
from stook.sources.local import address_of, path_from


def normalise(target: str, *, follow: bool = True) -> str:
    """Of a path or an address. Without `follow`, a last step that is a link stands for itself.

    A local folder has no closing slash.
    """
    if is_local(target):
        path = os.path.abspath(path_from(target)) if not follow else path_from(target)
        above, name = os.path.split(path)
        real = os.path.realpath(path) if follow else os.path.join(os.path.realpath(above), name)
        return address_of(parts_of(real))
    scheme, _, rest = target.partition("://")
    if found := re.fullmatch(r"(http|dav)(s?)", scheme.lower()):
        from stook.crawl import web

        return found[1] + web.normalise(f"http{found[2]}://{rest}").removeprefix("http")
    return target


def roots_of(starts: Iterable[str]) -> list[str]:
    """What the start addresses cover, without closing slashes. A page also covers its folder."""
    roots = []
    for start in starts:
        try:
            url = normalise(start)
        except UsageError:
            continue  # it covers nothing, and its own source's crawl says so
        roots.append(url.removesuffix("/"))
        if is_linked(url):
            roots.append(url.partition("?")[0].rpartition("/")[0])
    return list(dict.fromkeys(roots))
