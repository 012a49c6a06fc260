"""The table of the server benchmark."""

from collections.abc import Mapping
from pathlib import Path

from bench.report import table, write_between_markers
from bench.serving.contenders import SHAPES
from bench.serving.load import Rate
from bench.workload.permissions import NO_USER

BEGIN = "<!-- server benchmark: begin (written by `python -m bench.serving --write`) -->"
END = "<!-- server benchmark: end -->"
PEER = "OpenSearch"

Rates = Mapping[str, Mapping[tuple[str, str], Rate]]
"""By contender, then by shape and user."""


def rates_table(rates: Rates) -> str:
    rows = []
    for cell in next(iter(rates.values())):
        shape, user = cell
        title = f"{SHAPES[shape].title}, {'open' if user == NO_USER else 'trimmed'}"
        for number, (name, measured) in enumerate(rates.items()):
            rate = measured[cell]
            compared = PEER in rates and name != PEER
            rows.append(
                [
                    "" if number else title,
                    name,
                    f"{rate.per_second:,.0f}",
                    f"{rate.per_second / rates[PEER][cell].per_second:.1f}x" if compared else "",
                    f"{rate.median_ms:.2f}",
                    f"{rate.p99_ms:.2f}",
                ]
            )
    return table(["Request", "Server", "Queries/s", "Ratio", "Median ms", "p99 ms"], rows)


def write(page: Path, text: str) -> None:
    write_between_markers(page, text, "Serving", BEGIN, END)
