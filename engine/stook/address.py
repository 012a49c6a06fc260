"""What an address says about its document."""

from urllib.parse import unquote


def file_name(url: str) -> str:
    """The last segment of the path, or of a member's name; empty for a folder or a host."""
    if "#" in url:
        url = "/" + url.rpartition("#")[2]
    elif "?" in url:
        url = url.partition("?")[0]
    before, _, name = url.rpartition("/")
    if before[-2:] == ":/":
        return ""
    return unquote(name) if "%" in name else name


def file_type(url: str) -> str | None:
    """The file name's extension, in lower case."""
    stem, _, extension = file_name(url).rpartition(".")
    return extension.lower() if stem and extension.isalnum() else None
