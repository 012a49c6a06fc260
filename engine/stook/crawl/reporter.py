"""Keeps a crawl's counts and tells its listener."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime

from stook.crawl.report import ERRORS, Event, Note, Progress, Record, Run, Tally


class Reporter:
    def __init__(self, run: Run, listener: Callable[[Event], object] | None) -> None:
        self._run = run
        self._listener = listener
        self.tally = Tally()
        self.listing = True
        self._tell(run)

    def problem(self, note: Note) -> None:
        url, outcome, message, remedy = note
        self.tally.warnings += outcome == "warning"
        self.tally.errors += outcome in ERRORS
        if outcome == "top-level-error":
            self.tally.failures.append(f"cannot crawl {url}: {message}; {remedy}")
        run = self._run
        self._tell(Record(url, run.source, outcome, message, remedy, datetime.now(UTC), run.number))

    def progress(self) -> None:
        tally = self.tally
        self._tell(
            Progress(
                source=self._run.source,
                found=tally.found,
                done=tally.done,
                listing=self.listing,
                tally=tally,
            )
        )

    def _tell(self, event: Event) -> None:
        if self._listener:
            try:
                self._listener(event)
            except Exception:
                logging.getLogger(__name__).exception("a crawl listener failed; the crawl goes on")
