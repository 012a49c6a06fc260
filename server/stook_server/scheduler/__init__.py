"""Crawls without being asked: on schedule, when a watched folder changes, and when notified."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stook_server.home import Home


def run_schedules(home: Home, stop: threading.Event) -> None:
    """Until `stop` is set. It follows stook.toml as that changes; faults go to the event log.

    A second one on the same home stands by until the first ends.
    """
    from stook_server.scheduler.duty import Duty
    from stook_server.scheduler.scheduling import Scheduler

    while not stop.is_set():
        with home.scheduling() as alone:
            if alone:
                duty = Duty(home, watches=lambda name, table: table.watch)
                with duty, Scheduler(home, duty.tell) as scheduler:
                    duty.run(stop, scheduler.tick)
        stop.wait(1)
