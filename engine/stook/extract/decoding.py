"""Bytes to characters."""

import codecs
import functools

import chardet
from chardet.registry import lookup_encoding

# Nobody saves files in these, and plain ASCII such as base64 can pass for them.
_IMPLAUSIBLE = ("utf-7", "hz")
# As in browsers, these labels stand for the Windows code pages that extend them.
_MEANT = {"ascii": "cp1252", "iso8859-1": "cp1252", "iso8859-9": "cp1254", "euc_kr": "cp949"}
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = {1200: "utf-16-le", 1201: "utf-16-be", 10000: "mac-roman", 10007: "mac-cyrillic"}
_CODE_PAGES |= {20866: "koi8-r", 21866: "koi8-u", 32768: "mac-roman", 54936: "gb18030"}
_CODE_PAGES |= {50220: "iso2022-jp", 50221: "iso2022-jp", 51932: "euc-jp", 51949: "cp949"}
_CODE_PAGES |= {28590 + part: f"iso8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, 9, 13, 15)}
# By the number that a font gives its character set.
FONT_CODE_PAGES = {0: 1252, 77: 10000, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253}
FONT_CODE_PAGES |= {162: 1254, 163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874}
FONT_CODE_PAGES |= {238: 1250, 254: 437, 255: 850}


@functools.cache
def code_page(number: int) -> str:
    """The codec for a Windows code page; the Western one if there is none."""
    name = _CODE_PAGES.get(number, f"cp{number}")
    try:
        codecs.lookup(name)
    except LookupError:
        return "cp1252"
    return name


def known_encoding(label: str) -> str | None:
    name = lookup_encoding(label)
    return _MEANT.get(name, name) if name else None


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


def likeliest(data: bytes, candidates: list[str]) -> str:
    found = chardet.detect(
        data or b" ", include_encodings=candidates, no_match_encoding=candidates[0]
    )
    return found["encoding"] or candidates[0]
