"""Tells an endless calendar from a long list.

Both are chains of addresses that differ only in their numbers. A calendar's pages say nothing
new but for numbers, and lead to nothing but more dates. Each step along a chain has a cost, and
the chain is cut once the costs reach `chain` times FULL_COST.
"""

import re

import mmh3

FULL_COST = 100
"""Of a page that says nothing new, if it has a query string or a date in its address."""
_STATIC_COST = 10
"""Of any other page that says nothing new."""
_NEW_COST = 1

_DIGITS = re.compile(r"\b(?=[A-Za-z]*+\d)[A-Za-z\d]{12,}|\d+")  # or a long token with some
_NUMBER = re.compile(r"\b\d+(?:st|nd|rd|th)?\b")
_VALUE = re.compile(r"=[^&]*")
_DATE = re.compile(
    r"(?<!\d)\d{4}[-/](?:0?[1-9]|1[0-2])(?!\d)|[?&][\w-]*(?:date|day|week|month|year)\w*=|[?&]y=",
    re.I,
)
_HAS_VARIANTS = re.compile(r"[\d?]")


def shape(url: str) -> str:
    path_at = url.index("/", 8)
    path, mark, query = url[path_at:].partition("?")
    return url[:path_at] + _DIGITS.sub("0", path) + mark + (query and _VALUE.sub("", query))


def continuations(url: str, links: list[str]) -> list[str]:
    """Those of a page's links that would make its chain longer."""
    if not _HAS_VARIANTS.search(url, url.index("/", 8)):
        return []
    own, is_dated = shape(url), _DATE.search(url)
    stem = own.partition("0")[0].partition("?")[0]
    return [
        link
        for link in links
        if (link.startswith(stem) and link != url and shape(link) == own)
        or (is_dated and _DATE.search(link))
    ]


def gist(url: str, text: str, links: list[str], onward: list[str]) -> int:
    """Equal for pages of a chain that differ only in numbers."""
    stay = sorted(link for link in set(links).difference(onward) if not _DATE.search(link))
    # A link such as "print" or "sign in" carries the page's own address along.
    query = url.partition("?")[2]
    stay = [link for link in stay if link != url and not (query and query in link)]
    return mmh3.hash64(f"{shape(url)} {_NUMBER.sub('', text)} {stay}")[0]


def cost(url: str, is_new: bool) -> int:
    if is_new:
        return _NEW_COST
    return FULL_COST if "?" in url or _DATE.search(url) else _STATIC_COST
