"""Keeps a crawl's counts and tells its listener."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime

from stook.crawl.ledger import Note
from stook.crawl.report import Event, Progress, Record, Tally


class Reporter:
    def __init__(self, source: str, listener: Callable[[Event], object] | None) -> None:
        self._source = source
        self._listener = listener
        self.tally = Tally()
        self.found = 0
        self.waiting = 0
        """Files that are found and not yet done."""
        self.listing = True

    def problem(self, note: Note) -> None:
        url, outcome, message = note
        self.tally.warnings += outcome == "warning"
        self.tally.errors += outcome == "error"
        self._tell(Record(url, self._source, outcome, message, datetime.now(UTC)))

    def progress(self) -> None:
        self._tell(
            Progress(
                source=self._source,
                found=self.found,
                done=self.found - self.waiting,
                listing=self.listing,
                tally=self.tally,
            )
        )

    def _tell(self, event: Event) -> None:
        if self._listener:
            try:
                self._listener(event)
            except Exception:
                logging.getLogger(__name__).exception("a crawl listener failed; the crawl goes on")
