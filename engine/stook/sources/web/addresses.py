"""The one spelling of each web address."""

import re
from collections.abc import Callable
from fnmatch import translate
from functools import lru_cache
from urllib.parse import unquote

from ada_url import join_url, normalize_url

from stook.errors import UsageError

SCHEMES = ("http://", "https://")

_SESSIONS = (
    *("jsessionid", "phpsessid", "aspsessionid*", "sessionid", "session_id", "sessid"),
    *("cfid", "cftoken", "oscsid", "zenid"),
)
_TRACKERS = (
    *("utm_*", "gclid", "gclsrc", "dclid", "gbraid", "wbraid", "fbclid", "msclkid", "yclid"),
    *("mc_cid", "mc_eid", "_ga", "_gl", "_hsenc", "_hsmi", "mkt_tok", "igshid", "mtm_*"),
)
# These names also stand for sections and stories, so only a value like a token gives them away.
_SESSION_VALUE = re.compile(r"(?:sid|s|session)=[0-9a-f]{26,}", re.I)
_SESSION_IN_PATH = re.compile(r";(?:jsessionid|phpsessid)=[^/;]*|/\((?:[A-Z]\(\w{24}\))+\)", re.I)
_USER = re.compile(r"^(\w+://)[^/]*@")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_IRREGULAR = re.compile(r"[?;%(]")
_SIGN_IN = re.compile(
    r"/(?:(?:wp-|user)?log[_-]?[io]n|sign[_-]?in|sso|saml2?|adfs|oauth2?|authorize|authenticate"
    r"|openid-connect)(?:\.\w+)?(?:$|[/?;])",
    re.I,
)


def exactly(base: str, target: str) -> str | None:
    """As `resolve`, but with all parameters: a redirect or a form may depend on them."""
    try:
        url = join_url(base, target).partition("#")[0]
    except ValueError:
        return None
    if not url.startswith(SCHEMES):
        return None
    return _USER.sub(r"\1", url) if "@" in url else url


def resolve(base: str, target: str, drop: tuple[str, ...] = ()) -> str | None:
    """Where a link leads; None unless that is an http or https address.

    The fragment, any password, and session and tracking parameters are left out, as are the
    parameters that `drop` names.
    """
    url = exactly(base, target)
    if url is None or not _IRREGULAR.search(url):
        return url
    origin = origin_of(url)
    rest = url[len(origin) :]
    path, _, query = rest.partition("?")
    path = _ESCAPE.sub(_plain_escape, _SESSION_IN_PATH.sub("", path))
    dropped = matcher(_SESSIONS + _TRACKERS + drop)
    query = "&".join(
        pair
        for pair in query.split("&")
        if pair and not dropped(unquote(pair.partition("=")[0]))
        if not _SESSION_VALUE.fullmatch(pair)
    )
    # Again, since "..;jsessionid=1" has just become "..".
    url = normalize_url(origin + path)
    return f"{url}?{query}" if query else url


def normalise(url: str, drop: tuple[str, ...] = ()) -> str:
    """An address that a person typed, as the catalog has it."""
    if re.match(r"\s*\w+://[^/?#]*@", url):
        raise UsageError("a web address must hold no user name or password; put them in an account")
    if found := resolve("about:blank", url, drop):
        return found
    raise UsageError(f"{url!r} is not a valid http or https address")


def site_of(url: str) -> str:
    """The host, with its port unless that is the default."""
    return url.split("/", 3)[2]


def host_of(url: str) -> str:
    site = site_of(url)
    return site[1:].partition("]")[0] if site[0] == "[" else site.partition(":")[0]


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def looks_like_sign_in(url: str) -> bool:
    return _SIGN_IN.search(url.partition("?")[0], url.index("/", 8)) is not None


@lru_cache(maxsize=256)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """Tests a name against patterns in which `*` stands for any text. Case is ignored."""
    choices = "|".join(translate(re.sub(r"([\[?])", r"[\1]", each)) for each in patterns)
    return re.compile(choices or "(?!)", re.I).match


def _plain_escape(escape: re.Match[str]) -> str:
    """RFC 3986 makes %7e, %7E and ~ the same."""
    character = chr(int(escape[0][1:], 16))
    return character if _UNRESERVED.match(character) else escape[0].upper()
