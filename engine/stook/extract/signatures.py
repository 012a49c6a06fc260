"""Tests of a file's first bytes. They run for every file, so they import nothing heavy."""

import re

from stook.extract.content import Content

_BOMS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x0e\x0f\x1a\x1b\x1c\x1d\x1e\x1f"))
_PROLOGUE = rb"\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+"
_HTML = re.compile(_PROLOGUE + rb"<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.S)
_HTML_FRAGMENT = re.compile(
    _PROLOGUE + rb"<(?:table|div|p|h[1-6]|meta|title|style|span|font|br|center)[\s>]", re.I | re.S
)
_HTML_NAMES = frozenset(("html", "htm", "xhtml", "shtml"))
_OFFICE_NAMES = frozenset(("doc", "xls", "ppt", ""))
# Programs and prose that may well start with markup, or with lines like mail headers.
_SOURCE_NAMES = frozenset(
    "md markdown php vue svelte jsx tsx jsp asp aspx erb cshtml py js yml yaml rst".split()
)


def text(content: Content) -> bool:
    head = content.head
    if head.startswith(_BOMS):
        return True
    body = head.rstrip(b"\0") or head  # logs are sometimes padded
    return len(body) - len(body.translate(None, _CONTROLS)) <= len(body) // 100 or _wide(head)


def html(content: Content) -> bool:
    if content.extension in _HTML_NAMES or content.media_type == "text/html":
        return True
    start = content.view(_start)
    if not start.startswith(b"<") or content.extension in _SOURCE_NAMES:
        return False
    return bool(
        _HTML.match(start) or (content.extension in _OFFICE_NAMES and _HTML_FRAGMENT.match(start))
    )


def _wide(head: bytes) -> bool:
    """UTF-16 with no byte-order mark: the high bytes are mostly zero, and the low ones are text."""
    halves = sorted((head[::2], head[1::2]), key=lambda half: half.count(0))
    low, high = halves
    return high.count(0) > len(high) // 2 and len(low.translate(None, _CONTROLS)) > len(low) * 0.98


def _start(content: Content) -> bytes:
    """The head as ASCII patterns can match it, whatever its Unicode encoding."""
    head = content.head.replace(b"\0", b"") if b"\0" in content.head[:4] else content.head
    return head.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
