"""The addresses that anyone may ask to have crawled."""

import re

from ada_url import URL

from stook.errors import UsageError

_SCHEMES = ("http:", "https:")
_BARE_HOST = re.compile(r"[\w-]+(\.[\w-]+)+(:[0-9]+)?(/|$)")


def crawlable_address(text: str) -> str:
    """In normal form. It is always a web address, so it cannot name a file of this machine."""
    text = text.strip()
    try:
        url = URL(f"https://{text}" if _BARE_HOST.match(text) else text)
    except ValueError:
        url = None
    if url is None or url.protocol not in _SCHEMES:
        raise UsageError("only an address that starts with http:// or https:// can be registered")
    if url.username or url.password:
        raise UsageError("a registered address must hold no user name or password")
    return str(url.href).partition("#")[0]
