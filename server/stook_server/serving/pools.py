"""Threads for work that would hold up the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from stook.wire.errors import BusyError

T = TypeVar("T")


class Pool:
    """Starts its jobs in order, and refuses more than `most` at a time."""

    def __init__(self, jobs: str, threads: int, most: int) -> None:
        self._executor = ThreadPoolExecutor(threads, thread_name_prefix=jobs)
        self._jobs = jobs
        self._most = most
        self._unfinished = 0

    def run(self, job: Callable[[], T]) -> asyncio.Future[T]:
        """Cancelling the future drops the job, unless it has started."""
        if self._unfinished >= self._most:
            raise BusyError(f"the server has too many {self._jobs} to do; try again shortly")
        future = asyncio.wrap_future(self._executor.submit(job))
        self._unfinished += 1
        future.add_done_callback(self._finished)
        return future

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def _finished(self, _: object) -> None:
        self._unfinished -= 1
