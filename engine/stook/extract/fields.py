"""The ways in which documents other than web pages write their links."""

import re

_FIELD = re.compile(r'HYPERLINK\s+"([^"\r\n]{1,2048})"')
_WRITTEN = re.compile(r"https?://[^\s<>\"\ufffe]{1,2048}")
# The class of a URL moniker (MS-OSHARED 2.3.7.6), its length, and UTF-16 up to a zero.
_MONIKER = re.compile(
    re.escape(bytes.fromhex("e0c9ea79f9bace118c8200aa004ba90b")) + rb".{4}((?:..){1,2048}?)\0\0",
    re.DOTALL,
)


def field_targets(codes: str) -> list[str]:
    """Of Word's HYPERLINK fields."""
    return _FIELD.findall(codes)


def moniker_targets(stream: bytes) -> list[str]:
    return [found.decode("utf-16-le", "replace") for found in _MONIKER.findall(stream)]


def written_addresses(text: str) -> list[str]:
    """Those that are spelt out, which PDF viewers make into links."""
    return [found.rstrip(".,;:!?)]'") for found in _WRITTEN.findall(text)]
