"""Keeps a crawl from taking the whole machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

NICENESS = {"normal": 0, "low": 10, "idle": 19}


@contextmanager
def restrained(cores: int | None, priority: str) -> Iterator[None]:
    """Binds this thread, and the threads and processes that it starts.

    All crawls take the same cores. Only root gets its priority back afterwards.
    """
    with ExitStack() as undo:
        if cores and sys.platform == "linux":
            allowed = os.sched_getaffinity(0)
            os.sched_setaffinity(0, sorted(allowed)[-cores:])
            undo.callback(os.sched_setaffinity, 0, allowed)
        if NICENESS[priority] > max(0, niceness := os.getpriority(os.PRIO_PROCESS, 0)):
            os.setpriority(os.PRIO_PROCESS, 0, NICENESS[priority])
            undo.callback(_regain, niceness)
        yield


def _regain(niceness: int) -> None:
    with suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, niceness)
