"""What the harness asks of an engine."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from time import perf_counter_ns
from typing import Any, NamedTuple, Protocol

from bench.workload import Workload
from bench.workload.queries import Op

Mode = str
MODES: tuple[Mode, ...] = ("top10", "top10_count", "count")
TOP = 10


class Task(NamedTuple):
    """Queries of one class, to be answered in one mode and one way."""

    op: Op
    mode: Mode
    way: str
    queries: list[list[str]]


class Session(Protocol):
    """An open index, as one user sees it."""

    def ways(self, op: Op, mode: Mode) -> list[str]:
        """The names of the ways in which the engine can answer. The fastest is timed."""

    def found(self, task: Task) -> list[int]:
        """Each query's hit count; in mode top10, how many hits came back."""

    def times(self, task: Task) -> list[int]:
        """Each query's time in nanoseconds."""


class Engine(Protocol):
    """Each engine is a module with these names."""

    WARM_UP_SECONDS: float

    def version(self, workload: Workload) -> str: ...

    def build_command(self, workload: Workload, index: Path) -> list[str | Path]:
        """A process that builds `index` and reports to `bench.building`."""

    def text_size(self, index: Path) -> int:
        """The bytes of `index` that are the passages' stored text."""

    def session(
        self, workload: Workload, index: Path, user: str
    ) -> AbstractContextManager[Session]:
        """Whatever it prepares for `user` stays outside every clock."""


class Call(NamedTuple):
    """How a Python engine answers a task. Only `search` is timed."""

    search: Callable[[Any], Any]
    inputs: list[Any]
    found: Callable[[Any], int]


class PythonSession:
    def call(self, task: Task) -> Call:
        raise NotImplementedError

    def found(self, task: Task) -> list[int]:
        search, inputs, found = self.call(task)
        return [found(search(query)) for query in inputs]

    def times(self, task: Task) -> list[int]:
        search, inputs, _ = self.call(task)
        times = []
        for query in inputs:
            start = perf_counter_ns()
            search(query)
            times.append(perf_counter_ns() - start)
        return times
