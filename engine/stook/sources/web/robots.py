"""What a site asks of robots: robots.txt (RFC 9309), and the directives of one page."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

MOST_BYTES = 512 << 10

_LINE = re.compile(rb"[ \t]*([A-Za-z-]+)[ \t]*:[ \t]*([^#]*)")
_MARK = re.compile(rb"\A\xef(?:\xbb\xbf?)?")
_TOKEN = re.compile(r"\*(?!\S)|[A-Za-z_-]*")
_RESERVED = "!$&'()*+,/:;=?@[]"
_ESCAPED = re.compile(rb"%[0-9A-Fa-f]{2}|[^A-Za-z0-9._~" + re.escape(_RESERVED).encode() + rb"-]")
_WITH_VALUES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


class _Rule(NamedTuple):
    length: int
    allows: bool
    pieces: list[str]
    """The text between its stars."""
    to_the_end: bool
    citation: str

    def matches(self, path: str) -> bool:
        first, *others = self.pieces
        if not path.startswith(first):
            return False
        at = len(first)
        for piece in others:
            if (at := path.find(piece, at)) < 0:
                return False
            at += len(piece)
        return not self.to_the_end or (path.endswith(others[-1]) if others else at == len(path))


def product_token(user_agent: str) -> str:
    found = _TOKEN.match(user_agent)
    return found[0].lower() if found else ""


class RobotsFile:
    """The part of a robots.txt that speaks to one robot."""

    def __init__(self, data: bytes, token: str) -> None:
        self.sitemaps: list[str] = []
        rules: dict[str, list[_Rule]] = {}
        delays: dict[str, float] = {}
        agents: set[str] = set()
        naming = False
        for number, line in enumerate(_MARK.sub(b"", data).splitlines(), 1):
            if not (found := _LINE.match(line)):
                continue
            field, value = found[1].lower(), found[2].strip()
            text = value.decode(errors="replace")
            if field == b"user-agent":
                agents = (agents if naming else set()) | ({product_token(text)} & {token, "*"})
                agents.discard("")
                naming = True
                for agent in agents:
                    rules.setdefault(agent, [])
            elif field in (b"allow", b"disallow"):
                naming = False
                for agent in agents if value else ():
                    rules[agent].append(_rule(field == b"allow", value, number))
            elif field == b"crawl-delay" and re.fullmatch(r"\d{1,9}(\.\d*)?|\.\d+", text, re.A):
                delays |= dict.fromkeys(agents, float(text))
            elif field == b"sitemap":
                self.sitemaps.append(text)
        group = token if token in rules else "*"
        self.delay = delays.get(group, 0.0)
        self._rules = sorted(rules.get(group, ()), key=lambda rule: rule[:2], reverse=True)
        self._beginnings = tuple({rule.pieces[0] for rule in self._rules if not rule.allows})

    def refusal(self, path: str) -> str | None:
        """The line that keeps the robot from `path`, which may have a query."""
        if not self._beginnings or path == "/robots.txt":
            return None
        path = _spelt(path.encode(errors="surrogateescape"))
        if path.startswith(self._beginnings):
            for rule in self._rules:
                if rule.matches(path):
                    return None if rule.allows else rule.citation
        return None


def _rule(allows: bool, pattern: bytes, line: int) -> _Rule:
    pieces = [_spelt(piece) for piece in pattern.removesuffix(b"$").split(b"*")]
    to_the_end = pattern.endswith(b"$")
    shown = quote(pattern[:200], _RESERVED + "% ")
    length = len("*".join(pieces)) + to_the_end
    return _Rule(length, allows, pieces, to_the_end, f"line {line} (Disallow: {shown})")


def _spelt(path: bytes) -> str:
    """One spelling for each octet. Stars and dollars are escaped, as a pattern must write them."""
    spelt = _ESCAPED.sub(lambda found: quote(unquote_to_bytes(found[0]), "").encode(), path)
    return spelt.decode().replace("*", "%2A").replace("$", "%24")


def directives(values: Iterable[str], token: str) -> set[str]:
    """Of robots meta tags and X-Robots-Tag headers, in which `name:` addresses one robot."""
    found: set[str] = set()
    for value in values:
        is_ours = True
        for part in value.lower().split(","):
            name, colon, rest = (piece.strip() for piece in part.partition(":"))
            if colon and name not in _WITH_VALUES and " " not in name:
                is_ours, name = name in (token, "*", "robots"), rest
            if is_ours:
                found.update(name.replace(";", " ").split())
    return found | {"noindex", "nofollow"} if "none" in found else found
