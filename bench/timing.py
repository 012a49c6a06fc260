"""The one timing procedure that every engine goes through."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from bench.engines.model import Mode, Session, Task
from bench.files import BenchError
from bench.results import Cell
from bench.workload.queries import QueryClass

TRIAL_STEP = 3
TRIAL_ROUNDS = 2
FEWEST_PASSES = 3
SECONDS_PER_CLASS = 1.5


class Plan(NamedTuple):
    classes: Sequence[QueryClass]
    modes: Sequence[Mode]
    passes: int


def measure(session: Session, user: str, plan: Plan, warm_up_seconds: float) -> list[Cell]:
    ways = fastest_ways(session, user, plan, warm_up_seconds)
    cells = []
    for mode in plan.modes:
        timed = []
        for query_class in plan.classes:
            task = Task.of(query_class, mode, ways[mode, query_class.name])
            timed.append((task, Cell(user, mode, query_class.name, task.way, session.found(task))))
        # A pass covers all classes, so that no query finds the CPU's caches as it left them.
        for done in range(plan.passes):
            for task, cell in timed:
                if done < FEWEST_PASSES or sum(cell.pass_ns) < SECONDS_PER_CLASS * 1e9:
                    cell.record(session.times(task))
        cells += [cell for _, cell in timed]
    return cells


def fastest_ways(
    session: Session, user: str, plan: Plan, warm_up_seconds: float
) -> dict[tuple[Mode, str], str]:
    """Try each way on a third of the queries, again and again until the engine is warm."""
    warm_at = time.monotonic() + warm_up_seconds
    trials: list[tuple[Task, Cell]] = []
    chosen = {}
    for mode in plan.modes:
        for query_class in plan.classes:
            ways = session.ways(query_class.op, mode)
            chosen[mode, query_class.name] = ways[0]
            if len(ways) == 1 and not warm_up_seconds:
                continue
            tasks = [Task.of(query_class, mode, way, TRIAL_STEP) for way in ways]
            cells = [Cell(user, mode, query_class.name, t.way, session.found(t)) for t in tasks]
            if any(cell.found != cells[0].found for cell in cells):
                raise BenchError(f"the ways {ways} find different hits for {cells[0].key}")
            trials += zip(tasks, cells, strict=True)

    rounds = 0
    while rounds < TRIAL_ROUNDS or time.monotonic() < warm_at:
        for task, cell in trials:
            cell.record(session.times(task))
        rounds += 1
    slowest_first = sorted((cell for _, cell in trials), key=lambda cell: -cell.micros)
    return chosen | {(cell.mode, cell.query_class): cell.way for cell in slowest_first}
