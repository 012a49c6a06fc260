"""Decides the fate of the documents that a crawl did not meet."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from stook.access import Access
from stook.crawl.ledger import WHOLE_CRAWL, Note, Row, enclosing
from stook.crawl.reporter import Reporter
from stook.crawl.store import Store
from stook.sources import Cause, Failure, Folder


class Absences:
    """A document goes only on evidence. One that is kept can still lose readers."""

    def __init__(
        self, starts: Iterable[str], store: Store, reporter: Reporter, confirmed: bool
    ) -> None:
        self._starts = set(starts)
        self._store = store
        self._reporter = reporter
        self._tally = reporter.tally
        self._confirmed = confirmed
        self._failures: dict[str, Failure] = {}
        self._empty_starts: set[str] = set()
        self._lost_mounts = store.ledger.mounts(store.source)
        """Those of earlier crawls, until they are seen mounted or holding files."""
        self._mounts = set(self._lost_mounts)
        self._above_mounts = {above for mount in self._mounts for above in enclosing(mount)}
        self._reach: dict[str, Access] = {}
        """Of the listed folders that may turn out to be the nearest above a held document."""
        self._notes: list[Note] = []

    def listed(self, folder: Folder) -> None:
        url = folder.url[:-1]
        if folder.mounted:
            self._lost_mounts.discard(url)
            if url not in self._mounts:
                self._store.ledger.add_mount(self._store.source, url)
        if not folder.count and url in self._starts:
            self._empty_starts.add(url)
        if folder.count and (self._empty_starts or self._lost_mounts):
            self._empty_starts.difference_update(enclosing(url))
            for mount in self._lost_mounts.intersection(enclosing(url)):
                self._forget_mount(mount)
        if url in self._above_mounts or (not folder.count and self._empty_starts):
            self._reach[url] = folder.access

    def failed(self, failure: Failure) -> None:
        """Takes effect at once, so that a loss of permission does not wait for a long crawl."""
        url = failure.url.removesuffix("/")
        if url in self._failures:
            return
        self._failures[url] = failure
        for item, row in self._store.own_rows_under(url):
            if failure.cause is Cause.EXCLUDED:
                self.delete(item, failure.message)
            elif failure.cause is Cause.REFUSED:
                self._store.regrant(item, row, replace(row, inherited=None))
            else:
                self._store.regrant(item, row, narrowed(row, failure.reach))
        if url in self._starts:
            self._tally.failures.append(f"cannot crawl {failure.url}: {failure.message}")
        elif failure.cause in (Cause.EXCLUDED, Cause.MISSING):
            self._notes.append((failure.url, "skipped", failure.message))
            return
        self._problem((failure.url, "error", failure.message))

    def settle(self, unmet: Iterable[tuple[str, Row]]) -> Iterator[str]:
        """Once all is listed: delete or keep each. Yields the addresses that were deleted."""
        held: Counter[str] = Counter()
        # A link to a lost mount can lead elsewhere, so that its documents seem out of scope.
        doubtful = sorted(self._empty_starts | self._starts.intersection(self._failures))
        in_scope = {m for m in self._lost_mounts if not self._starts.isdisjoint(enclosing(m))}
        brakes = self._empty_starts | in_scope
        for url, row in unmet:
            above = list(enclosing(url))
            brake = next((folder for folder in above if folder in brakes), None)
            if failed := next((folder for folder in above if folder in self._failures), None):
                if failed not in self._starts or self._failures[failed].cause is not Cause.MISSING:
                    continue
                brake = failed
            elif doubtful and self._starts.isdisjoint(above):
                brake = doubtful[0]
            if brake and row.access and not self._confirmed:
                held[brake] += 1
                reach = next(filter(None, map(self._reach.get, above)), None)
                self._store.regrant(url, row, narrowed(row, reach))
            else:
                inside = not self._starts.isdisjoint(above)
                self.delete(url, "it is gone" if inside else "it is under no start address")
                yield url
        for start, count in held.items():
            self._hold(start, count)
        for mount in self._lost_mounts.difference(held):
            if self._failures.keys().isdisjoint(enclosing(mount)):
                self._forget_mount(mount)
        self._store.note(WHOLE_CRAWL, self._notes)

    def delete(self, url: str, reason: str) -> None:
        removed = self._store.remove(url)
        self._tally.deleted += removed
        self._store.note(url, [(url, "deleted", reason)] if removed else [])

    def _forget_mount(self, url: str) -> None:
        self._lost_mounts.remove(url)
        self._store.ledger.drop_mount(self._store.source, url)

    def _hold(self, start: str, count: int) -> None:
        self._tally.held += count
        if start in self._failures:
            return
        message = (
            f"it holds no files, as if it were not mounted, so the {count:,} that it had stay "
            "in the catalog until their deletion is confirmed"
        )
        self._tally.failures.append(f"{start}/: {message}")
        self._problem((start + "/", "held", message))

    def _problem(self, note: Note) -> None:
        self._notes.append(note)
        self._reporter.problem(note)


def narrowed(row: Row, reach: Access | None) -> Row:
    """`row` for an item that is out of sight, under folders that only `reach` may pass."""
    return replace(row, inherited=row.inherited & reach) if row.inherited and reach else row
