"""Restrictions on where a document is: `path:` and `site:`."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from stook.address import Mappings, crawled_addresses, crawled_prefixes, site_of, split_address
from stook.properties.keys import TEXT, VALUE_END, comparable, equal_to
from stook.query.nodes import all_of, any_of, keys_starting
from stook_ext.tree import Kind, Node

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def is_place(text: str) -> bool:
    return text.startswith(("/", "\\\\")) or bool(_SCHEME.match(text))


def as_address(text: str) -> str:
    """A URL as it is; a local or UNC path as the crawler writes it."""
    if text.startswith("\\\\"):
        return "smb:" + quote(text.replace("\\", "/"), errors="replace")
    return "file://" + quote(text, errors="replace") if text.startswith("/") else text


def documents_at(urls: Iterable[str]) -> Node:
    """The documents with these addresses, and their members."""
    wanted = list(urls)
    return Node(
        Kind.DOCS,
        detail=lambda origin: [doc for url in wanted for doc in origin.segment.family(url)],
    )


def within_path(text: str, mappings: Mappings, *, below: bool, open_ended: bool) -> Node:
    """A folder's documents, or the one document that `text` names. Case and accents aside."""
    if not is_place(text):
        part = "/" + comparable(text.replace("\\", "/").strip("/"))[1:] + "/" * (not open_ended)
        return keys_starting("path", TEXT, lambda key: part in key.partition(VALUE_END)[0])
    address = as_address(text)
    folder = address if open_ended or address.endswith("/") else address + "/"
    found = [documents_at(crawled_addresses(address, mappings))]
    for start in (crawled_prefixes if below else crawled_addresses)(folder, mappings):
        found.append(keys_starting("path", comparable(unquote(start)) + VALUE_END * (not below)))
    for url in crawled_addresses(address, mappings) if "?" not in address else ():
        parent, name = split_address(url)
        if name:
            named = keys_starting("filename", comparable(name) if open_ended else equal_to(name))
            inside = keys_starting("path", comparable(unquote(parent)) + VALUE_END)
            found.append(all_of([inside, named]))
    return any_of(found)


def on_site(text: str, mappings: Mappings, *, subdomains: bool) -> Node:
    host = comparable(text)[1:]

    def is_wanted(site: str) -> bool:
        names = {site, site.rpartition(":")[0]} if subdomains else {site}
        return host in names or (subdomains and any(name.endswith(f".{host}") for name in names))

    mapped = [
        keys_starting("path", comparable(unquote(crawled)))
        for crawled, shown in mappings
        if is_wanted(site_of(shown) or "")
    ]
    own = keys_starting("site", TEXT, lambda key: is_wanted(key[1:].partition(VALUE_END)[0]))
    return any_of([own, *mapped])
