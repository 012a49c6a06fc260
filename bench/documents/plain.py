"""Formats that are text."""

import csv
import io
import json
import textwrap
from collections.abc import Sequence
from html import escape

AUTHOR = "Facilities"


def cells(paragraph: str) -> list[str]:
    """A paragraph as a row of a table."""
    words = paragraph.split()
    return [" ".join(words[start : start + 5]) for start in range(0, len(words), 5)]


def txt(title: str, paragraphs: Sequence[str]) -> bytes:
    return "\n\n".join([title, *map(textwrap.fill, paragraphs)]).encode()


def source(title: str, paragraphs: Sequence[str]) -> bytes:
    steps = (f"def step_{n}():\n    return {text!r}\n" for n, text in enumerate(paragraphs))
    return "\n\n".join([f"# {title}\n", *steps]).encode()


def markdown(title: str, paragraphs: Sequence[str]) -> bytes:
    return txt(f"# {title}", paragraphs)


def table(title: str, paragraphs: Sequence[str]) -> bytes:
    sheet = io.StringIO()
    csv.writer(sheet).writerows([[title], *map(cells, paragraphs)])
    return sheet.getvalue().encode()


def records(title: str, paragraphs: Sequence[str]) -> bytes:
    return json.dumps({"title": title, "paragraphs": list(paragraphs)}, indent=2).encode()


def xml(title: str, paragraphs: Sequence[str]) -> bytes:
    body = "".join(f"<para>{escape(text)}</para>\n" for text in paragraphs)
    return f'<?xml version="1.0"?>\n<report><name>{escape(title)}</name>{body}</report>'.encode()


def html(title: str, paragraphs: Sequence[str]) -> bytes:
    body = "".join(
        "<div><p>" + " ".join(f"<span>{escape(run)}</span>" for run in cells(text)) + "</p></div>\n"
        for text in paragraphs
    )
    return (
        f'<!DOCTYPE html>\n<html><head><meta charset="utf-8"/><title>{escape(title)}</title>'
        f'<meta name="author" content="{AUTHOR}"/><style>p {{ margin: 0 }}</style></head>'
        f"<body>{body}</body></html>"
    ).encode()
