"""What was measured of one engine, as it is kept in the data folder."""

from collections.abc import Container, Iterable, Iterator
from statistics import fmean, median

import msgspec

from bench.building import Build
from bench.engines.model import TOP, Mode
from bench.files import BenchError
from bench.workload.queries import QueryClass

MOST_DISAGREEMENTS_SHOWN = 20

Key = tuple[str, Mode, str]
"""User, mode and class."""


class Cell(msgspec.Struct):
    """One class of queries, in one mode, for one user."""

    user: str
    mode: Mode
    query_class: str
    way: str
    found: list[int]
    """Each query's hit count; in mode top10, how many hits came back."""
    best_ns: list[int] = []
    """Each query's best time."""
    pass_ns: list[int] = []
    """Each pass's time for the whole class."""

    @property
    def key(self) -> Key:
        return self.user, self.mode, self.query_class

    @property
    def micros(self) -> float:
        return fmean(self.best_ns) / 1000

    @property
    def median_pass_micros(self) -> float:
        return median(self.pass_ns) / len(self.best_ns) / 1000

    def record(self, times: list[int]) -> None:
        self.best_ns = list(map(min, self.best_ns or times, times))
        self.pass_ns.append(sum(times))


class Results(msgspec.Struct):
    version: str
    build: Build
    cells: list[Cell] = []

    def by_key(self) -> dict[Key, Cell]:
        return {cell.key: cell for cell in self.cells}

    def only(
        self, users: Container[str], modes: Container[Mode], classes: Iterable[QueryClass]
    ) -> "Results":
        sizes = {query_class.name: len(query_class.queries) for query_class in classes}
        cells = [
            cell
            for cell in self.cells
            if cell.user in users
            and cell.mode in modes
            and sizes.get(cell.query_class) == len(cell.found)
        ]
        return Results(self.version, self.build, cells)

    def update(self, cells: Iterable[Cell]) -> None:
        self.cells = list((self.by_key() | {cell.key: cell for cell in cells}).values())


def require_agreement(differing: list[str]) -> None:
    if differing:
        shown = "\n".join(differing[:MOST_DISAGREEMENTS_SHOWN])
        raise BenchError(f"{len(differing)} answers differ, so the times mean nothing:\n{shown}")


def disagreements(engines: dict[str, Results], classes: list[QueryClass]) -> Iterator[str]:
    """Each query and user for which two engines, or two modes of one, found different numbers."""
    for query_class in classes:
        cells = [
            (engine, cell)
            for engine, results in engines.items()
            for cell in results.cells
            if cell.query_class == query_class.name
        ]
        for user in dict.fromkeys(cell.user for _, cell in cells):
            seen = [(engine, cell) for engine, cell in cells if cell.user == user]
            for number, terms in enumerate(query_class.queries):
                answers = [(engine, cell.mode, cell.found[number]) for engine, cell in seen]
                total = max(found for _, _, found in answers)
                if any(
                    n != (min(total, TOP) if mode == "top10" else total) for _, mode, n in answers
                ):
                    listed = ", ".join(f"{engine} {mode} {n}" for engine, mode, n in answers)
                    yield f"{query_class.name} {' '.join(terms)!r} for {user}: {listed}"
