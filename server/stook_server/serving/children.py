"""Forked processes that are replaced when they die, and that end with their parent."""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from stook.errors import Error

RESTART_SECONDS = 1
"""The least time between two starts of one child."""
STOPPING = frozenset({signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
_AWAITED = STOPPING | {signal.SIGCHLD}

log = logging.getLogger("stook")


@dataclass
class Child:
    name: str
    run: Callable[[int], None]
    """Gets a descriptor that comes to its end when the child should stop."""
    on_exit: Callable[[], None] = lambda: None
    pid: int = 0
    started: float = -RESTART_SECONDS


class Family:
    """Signals are taken one at a time in `wait`, so the parent must have no other thread."""

    def __init__(self, children: list[Child]) -> None:
        self._children = children
        self._lifeline, self._held = os.pipe()
        # One that is ignored, as under nohup, stays so.
        self._signals = {each for each in _AWAITED if signal.getsignal(each) != signal.SIG_IGN}
        self._signals.add(signal.SIGCHLD)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, self._signals)

    def start_missing(self) -> None:
        for child in self._children:
            if not child.pid and time.monotonic() - child.started >= RESTART_SECONDS:
                child.started = time.monotonic()
                child.pid = os.fork() or self._live(child)

    def wait(self, seconds: float) -> bool:
        """Whether a signal asks the family to stop."""
        received = signal.sigtimedwait(self._signals, seconds)
        return received is not None and received.si_signo in STOPPING

    def reap(self) -> list[str]:
        """Says how each child that has died did so."""
        deaths = []
        for child in self._children:
            if child.pid and (ended := os.waitpid(child.pid, os.WNOHANG))[0]:
                code = os.waitstatus_to_exitcode(ended[1])
                how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
                deaths.append(f"{child.name} ended ({how})")
                child.pid = 0
                child.on_exit()
        return deaths

    def stop(self, seconds: float) -> None:
        """Kills the children that are left after `seconds`, or at a second signal."""
        os.close(self._held)
        end = time.monotonic() + seconds
        while any(child.pid for child in self._children):
            if self.wait(0.05) or time.monotonic() > end:
                for child in self._children:
                    if child.pid:
                        os.kill(child.pid, signal.SIGKILL)
            self.reap()
        os.close(self._lifeline)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)

    def _live(self, child: Child) -> NoReturn:
        status = 1
        try:
            os.close(self._held)
            for each in signal.SIGINT, signal.SIGHUP:  # a terminal sends these to all of us
                signal.signal(each, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
            child.run(self._lifeline)
            status = 0
        except Error as error:
            log.error("%s: %s", child.name, error)
        except BaseException:
            log.exception("%s failed", child.name)
        finally:
            try:
                sys.stderr.flush()
            finally:
                os._exit(status)
