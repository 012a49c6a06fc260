"""Bytes to characters."""

import chardet
from chardet.registry import lookup_encoding

# Nobody saves files in these, and plain ASCII such as base64 can pass for them.
_IMPLAUSIBLE = ("utf-7", "hz")
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


def known_encoding(label: str) -> str | None:
    return lookup_encoding(label)


def decode(data: bytes, stated: str | None = None) -> str:
    """`stated` is believed unless the bytes are plainly Unicode."""
    stated = known_encoding(stated) if stated else None
    found = chardet.detect(
        data,
        max_bytes=len(data) or 1,
        prefer_superset=True,
        include_encodings=(stated, *_UNICODE) if stated else None,
        exclude_encodings=None if stated else _IMPLAUSIBLE,
        no_match_encoding=stated or "cp1252",
    )
    return data.decode(found["encoding"] or stated or "utf-8", "replace")
