"""The one timing procedure that every engine goes through."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import zip_longest
from typing import NamedTuple

from bench.engines.model import Mode, Session, Task
from bench.files import BenchError
from bench.results import Cell
from bench.workload.queries import QueryClass

TRIAL_STEP = 3
TRIAL_ROUNDS = 2
FEWEST_PASSES = 3
SECONDS_PER_CLASS = 0.5


class Plan(NamedTuple):
    classes: Sequence[QueryClass]
    modes: Sequence[Mode]
    passes: int


def measure(
    opened: Callable[[], AbstractContextManager[Session]],
    user: str,
    plan: Plan,
    warm_up_seconds: float,
) -> list[Cell]:
    with opened() as session:
        ways = _fastest_ways(session, user, plan, warm_up_seconds / 2)
    cells = []
    for mode in plan.modes:
        # A new session, because a JIT that has seen the other ways and modes makes slower code.
        with opened() as session:
            timed = [_begin(session, user, c, mode, ways[mode, c.name]) for c in plan.classes]
            if plan.passes:
                _warm_up(session, [task for task, _ in timed], warm_up_seconds)
            # A pass covers all classes, so that no query finds the CPU's caches as it left them.
            for done in range(plan.passes):
                for task, cell in timed:
                    if done < FEWEST_PASSES or sum(cell.pass_ns) < SECONDS_PER_CLASS * 1e9:
                        cell.record(session.times(task))
        cells += [cell for _, cell in timed]
    return cells


def _warm_up(session: Session, tasks: list[Task], seconds: float) -> None:
    """Each class gets an equal share, so quick queries run often enough to be compiled in full."""
    spent, end = [0] * len(tasks), time.monotonic() + seconds
    while time.monotonic() < end:
        least = spent.index(min(spent))
        spent[least] += sum(session.times(tasks[least]))


def _begin(
    session: Session, user: str, query_class: QueryClass, mode: Mode, way: str, step: int = 1
) -> tuple[Task, Cell]:
    """The untimed pass, which collects the hit counts."""
    task = Task(query_class.op, mode, way, query_class.queries[::step])
    return task, Cell(user, mode, query_class.name, way, session.found(task))


def _fastest_ways(
    session: Session, user: str, plan: Plan, seconds: float
) -> dict[tuple[Mode, str], str]:
    """Try each way on a third of the queries, for at least `seconds`."""
    chosen, contests = {}, []
    for mode in plan.modes:
        for query_class in plan.classes:
            ways = session.ways(query_class.op, mode)
            chosen[mode, query_class.name] = ways[0]
            if len(ways) > 1:
                contest = [_begin(session, user, query_class, mode, w, TRIAL_STEP) for w in ways]
                cells = [cell for _, cell in contest]
                if any(cell.found != cells[0].found for cell in cells):
                    raise BenchError(f"the ways {ways} find different hits for {cells[0].key}")
                contests.append(contest)

    # A way that ran straight after its rival would find the same postings in the CPU's caches.
    trials = [trial for turn in zip_longest(*contests) for trial in turn if trial]
    end, rounds = time.monotonic() + seconds, 0
    while trials and (rounds < TRIAL_ROUNDS or time.monotonic() < end):
        for task, cell in trials:
            cell.record(session.times(task))
        rounds += 1
    slowest_first = sorted((cell for _, cell in trials), key=lambda cell: -cell.micros)
    return chosen | {(cell.mode, cell.query_class): cell.way for cell in slowest_first}
