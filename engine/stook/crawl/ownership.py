"""Which of several overlapping sources a file belongs to."""

from collections import Counter
from collections.abc import Sequence

from stook.crawl.ledger import Note, enclosing
from stook.crawl.reporter import Reporter
from stook.crawl.settings import SourceSettings
from stook.crawl.store import Store

_OVERLAP = "overlap"
"""The `item` of the log rows written here."""


class Ownership:
    """The first to claim a file keeps it. Where `readers` differ, only the nearest may claim."""

    def __init__(
        self, starts: Sequence[str], store: Store, settings: SourceSettings, reporter: Reporter
    ) -> None:
        self._store = store
        self._source = settings.name
        self._reporter = reporter
        self._rivals = store.ledger.announce(self._source, starts, repr(settings.readers_access()))
        self._starts = {start: name for name, theirs in self._rivals.items() for start in theirs}
        self._starts |= dict.fromkeys(starts, self._source)
        self._overruled: Counter[tuple[str, str]] = Counter()

    def claim(self, urls: Sequence[str]) -> set[str]:
        """Take what is free of `urls`. Returns the others, which are counted as skipped."""
        owners = {url: owner for url in urls if (owner := self._owner(url)) != self._source}
        if free := [url for url in urls if url not in owners]:
            for url in self._store.ledger.claim(self._source, free):
                row = self._store.ledger.row(url)
                owners[url] = row.source if row else ""
        for url, owner in owners.items():
            self.skip(url, owner)
        return set(owners)

    def skip(self, url: str, owner: str) -> None:
        self._reporter.tally.skipped += 1
        if owner in self._rivals:
            start = self._nearest_start(url)
            if self._starts.get(start) == self._source:
                self._overruled[start, owner] += 1

    def report(self) -> None:
        notes: list[Note] = []
        for (start, owner), count in self._overruled.items():
            message = (
                f"{count:,} of its files have the permissions that the source {owner!r} gives "
                f"them; to give them this source's, remove {owner!r} and crawl this one first"
            )
            notes.append((start, "warning", message))
            self._reporter.problem(notes[-1])
        self._store.note(_OVERLAP, notes)

    def _owner(self, url: str) -> str:
        """Of an address that the ledger does not know. The catalog outlives the ledger."""
        if (listing := self._store.catalog.listing(url)) and listing.source:
            return listing.source
        if self._rivals:
            return self._starts.get(self._nearest_start(url), self._source)
        return self._source

    def _nearest_start(self, url: str) -> str:
        return next((above for above in enclosing(url) if above in self._starts), "")
