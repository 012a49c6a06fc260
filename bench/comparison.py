"""The figures that the tables and the chart are drawn from."""

from statistics import geometric_mean
from typing import NamedTuple

from bench.engines import SUBJECT
from bench.engines.model import Mode
from bench.results import Cell, Results
from bench.workload.permissions import GROUPS_AND_SHARE_SEEN, NO_USER

MODE_TITLES: dict[Mode, str] = {
    "top10": "Top 10",
    "top10_count": "Top 10 with count",
    "count": "Count",
}
HEADLINES: list[tuple[Mode, str]] = [
    ("top10", NO_USER),
    ("top10_count", NO_USER),
    ("count", NO_USER),
    ("top10", "u200"),
]
CAVEAT = "tantivy ran through its Python binding, which does not prune."


class Row(NamedTuple):
    """One class, by engine. A ratio above 1 is in stook's favour."""

    name: str
    cells: dict[str, Cell]

    @property
    def peers(self) -> list[Cell]:
        return [cell for engine, cell in self.cells.items() if engine != SUBJECT]

    @property
    def compared(self) -> bool:
        return SUBJECT in self.cells and bool(self.peers)

    @property
    def ratio(self) -> float:
        return min(cell.micros for cell in self.peers) / self.cells[SUBJECT].micros

    @property
    def median_pass_ratio(self) -> float:
        fastest = min(cell.median_pass_micros for cell in self.peers)
        return fastest / self.cells[SUBJECT].median_pass_micros


class Panel(NamedTuple):
    """All classes in one mode, for one user."""

    mode: Mode
    user: str
    rows: list[Row]
    title: str

    @classmethod
    def of(
        cls, engines: dict[str, Results], mode: Mode, user: str, classes: list[str], title: str = ""
    ) -> "Panel":
        cells = {engine: results.by_key() for engine, results in engines.items()}
        rows = []
        for name in classes:
            key = user, mode, name
            rows.append(Row(name, {e: found[key] for e, found in cells.items() if key in found}))
        return cls(mode, user, rows, title or _title(mode, user))

    @property
    def compared(self) -> bool:
        return all(row.compared for row in self.rows)

    @property
    def ratio(self) -> float:
        return geometric_mean(row.ratio for row in self.rows)

    @property
    def median_pass_ratio(self) -> float:
        return geometric_mean(row.median_pass_ratio for row in self.rows)


def _title(mode: Mode, user: str) -> str:
    if user == NO_USER:
        return MODE_TITLES[mode]
    groups, _ = GROUPS_AND_SHARE_SEEN[user]
    return f"{MODE_TITLES[mode]}, user in {groups:,} groups"


def headlines(panels: list[Panel]) -> list[Panel]:
    by_key = {(panel.mode, panel.user): panel for panel in panels if panel.compared}
    return [by_key[key] for key in HEADLINES if key in by_key]


def figure(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
