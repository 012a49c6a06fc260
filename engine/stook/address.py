"""What an address says about its document."""

from collections.abc import Sequence
from urllib.parse import unquote

Mappings = Sequence[tuple[str, str]]


def split_address(url: str) -> tuple[str, str]:
    """The folder, with its last slash, and the file name, which is empty for a folder or a host.

    A member lies in its container's folder.
    """
    path, member = url, None
    if "#" in url:
        path, member = url.partition("#")[0], url.rpartition("#")[2]
    if "?" in path:
        path = path.partition("?")[0]
    folder, slash, name = path.rpartition("/")
    if folder[-2:] == ":/":
        folder, name = path, ""
    if member is not None:
        name = member.rpartition("/")[2]
    return folder + slash, unquote(name) if "%" in name else name


def file_name(url: str) -> str:
    return split_address(url)[1]


def file_type(url: str) -> str | None:
    return extension_of(file_name(url))


def extension_of(name: str) -> str | None:
    stem, _, extension = name.rpartition(".")
    return extension.lower() if stem and extension.isalnum() else None


def site_of(folder: str) -> str | None:
    """The host, with its port."""
    return folder.partition("://")[2].partition("/")[0].rpartition("@")[2].lower() or None


def shown_address(url: str, mappings: Mappings) -> str:
    """The first mapping that applies decides."""
    for crawled, shown in mappings:
        if url.startswith(crawled):
            return shown + url[len(crawled) :]
    return url


def crawled_addresses(url: str, mappings: Mappings) -> list[str]:
    """The addresses that someone who gives `url` may mean."""
    mapped = (crawled + url[len(shown) :] for crawled, shown in mappings if url.startswith(shown))
    return [url, *(one for one in mapped if one != url and shown_address(one, mappings) == url)]


def crawled_prefixes(start: str, mappings: Mappings) -> list[str]:
    """How the addresses begin that begin with `start` as they are crawled or shown."""
    starts = [start]
    for crawled, shown in mappings:
        if start.startswith(shown):
            starts.append(crawled + start[len(shown) :])
        elif shown.startswith(start):
            starts.append(crawled)
    return starts
