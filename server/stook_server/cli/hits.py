"""An answer, as a person reads it."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from stook_server.cli.terminal import (
    Styled,
    counted,
    inert,
    is_terminal,
    local_time,
    readable_address,
    readable_size,
    say,
    width_of,
)

if TYPE_CHECKING:
    from stook import Hit, Results

WIDEST = 100
_PIECES = re.compile(r"[\u2e80-\ud7ff]|[^ \u2e80-\ud7ff]+")  # a line may end after any ideograph


def show_results(results: Results, offset: int, *, name_catalogs: bool) -> None:
    total, last = results.total or 0, offset + len(results.hits)
    indent = " " * (len(str(last)) + 2)
    width = sys.maxsize
    if is_terminal(sys.stdout):
        width = min(shutil.get_terminal_size().columns, WIDEST) - len(indent)
    for rank, hit in enumerate(results.hits, offset + 1):
        address = readable_address(hit.url)
        title = " ".join(hit.title.split()) or address
        say(Styled(f"{rank}. ".rjust(len(indent)), "faint"), Styled(title, "title"))
        if title != address:
            say(indent, Styled(address, "address"))
        for line in wrap_snippet(hit.snippet, hit.highlights, width):
            say(indent, *line)
        if facts := _facts(hit, name_catalogs):
            say(indent, Styled(facts, "faint"))
        say()
    summary = counted(total, "hit") if total else "No hits"
    if results.hits and len(results.hits) < total:
        summary = f"{offset + 1:,} to {last:,} of {summary}"
    more = f" For more, add --offset {last}." if offset < last < total else ""
    say(Styled(f"{summary}.", "strong"), more)


def _facts(hit: Hit, name_catalog: bool) -> str:
    facts = [
        hit.filetype,
        hit.size is not None and readable_size(hit.size),
        hit.modified and local_time(hit.modified).date().isoformat(),
        hit.author,
        name_catalog and f"in {hit.catalog}",
    ]
    return " · ".join(fact for fact in facts if fact)


def wrap_snippet(
    snippet: str, highlights: Sequence[Sequence[int]], width: int
) -> Iterator[list[Styled]]:
    """Lines of at most `width` cells, where the words allow, with runs of white space as one."""
    text = inert(snippet)
    marked = {index for start, end in highlights for index in range(start, end)}
    line: list[Styled] = []
    used = end = 0
    for piece in _PIECES.finditer(text):
        gap = piece.start() > end and bool(line)
        if line and used + gap + width_of(piece[0]) > width:
            yield line
            line, used, gap = [], 0, False
        for index in range(piece.start() - gap, piece.end()):
            style = "match" if index in marked else ""
            before = line.pop().text if line and line[-1].style == style else ""
            line.append(Styled(before + text[index], style))
        used, end = used + gap + width_of(piece[0]), piece.end()
    if line:
        yield line
