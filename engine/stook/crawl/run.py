"""One crawl of one source: list, compare with the ledger, fetch, extract, commit."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from itertools import chain

import msgspec
from msgspec.structs import replace

from stook.crawl.absences import Absences, narrowed
from stook.crawl.indexer import Indexer
from stook.crawl.job import Result
from stook.crawl.ledger import Row, split
from stook.crawl.ownership import Ownership
from stook.crawl.report import Tally
from stook.crawl.reporter import Reporter
from stook.crawl.settings import SourceSettings
from stook.crawl.store import Store
from stook.sources import Cause, Entry, Failure, Folder, Item, Source

BATCH_FILES = 128
BATCH_BYTES = 4 << 20
INLINE_BYTES = 1 << 20
"""A larger file stays open, and its worker reads what it needs."""
TICK_SECONDS = 0.1


class _Wanted(msgspec.Struct, gc=False):
    url: str
    entry: Entry
    folder: Folder
    row: Row
    is_new: bool


class _Seal(msgspec.Struct, gc=False):
    """A folder's digest, to be saved when `awaited` more of its items have come out as listed."""

    digest: bytes
    awaited: int


class Crawl:
    def __init__(
        self,
        source: Source,
        store: Store,
        settings: SourceSettings,
        reporter: Reporter,
        full: bool,
        confirm_deletions: bool,
    ) -> None:
        self._source = source
        self._store = store
        self._settings = settings
        self._reporter = reporter
        self._tally = reporter.tally
        self._full = full
        self._indexer = Indexer(store, settings, reporter)
        self._absences = Absences(source.starts, store, reporter, confirm_deletions)
        self._unvisited = store.ledger.digests(settings.name)
        self._unmet: list[str] = []
        self._seals: dict[str, _Seal] = {}
        self._ownership = Ownership(source.starts, store, settings, reporter)
        self._batches: set[asyncio.Task[None]] = set()
        self._committed = time.monotonic()

    async def run(self) -> Tally:
        try:
            async with asyncio.TaskGroup() as tasks:
                clock = tasks.create_task(self._keep_time())
                await self._walk(tasks)
                clock.cancel()
            self._finish()
        except ExceptionGroup as group:
            raise group.exceptions[0] from group.exceptions[0].__cause__
        except asyncio.CancelledError:
            self._store.commit()  # No file is ever half recorded at an await.
            raise
        finally:
            self._indexer.close()
            await self._source.close()
        return self._tally

    async def _keep_time(self) -> None:
        while True:
            self._reporter.progress()
            await asyncio.sleep(TICK_SECONDS)
            self._commit_if_due()

    def _commit_if_due(self) -> None:
        if (
            self._store.uncommitted >= self._settings.commit_documents
            or time.monotonic() - self._committed >= self._settings.commit_seconds
        ):
            self._store.commit()
            self._committed = time.monotonic()

    async def _walk(self, tasks: asyncio.TaskGroup) -> None:
        async for listings in self._source.walk():
            wanted: list[_Wanted] = []
            for listing in listings:
                if isinstance(listing, Failure):
                    self._absences.failed(listing)
                else:
                    wanted += self._compare(listing)
            self._reporter.waiting += len(wanted)
            for batch in _batches(wanted):
                await self._wait_for_batches(2 * self._indexer.workers)
                task = tasks.create_task(self._process(batch))
                self._batches.add(task)
                task.add_done_callback(self._batches.remove)
        self._reporter.listing = False
        await self._wait_for_batches(0)

    async def _wait_for_batches(self, most: int) -> None:
        while len(self._batches) > most:
            await asyncio.wait(self._batches, return_when=asyncio.FIRST_COMPLETED)

    def _compare(self, folder: Folder) -> list[_Wanted]:
        """Settle what the listing alone can, and return what has to be fetched."""
        self._reporter.found += folder.count
        self._absences.listed(folder)
        digest = self._store.digest_of(folder)
        if self._unvisited.pop(folder.url, None) == digest and not self._full:
            self._tally.unchanged += folder.count
            return []
        name, wanted, foreign = self._settings.name, [], 0
        rows = self._store.rows_in(folder.url)
        for entry in folder.entries:
            url = folder.url + entry.name
            row = rows.pop(url, None)
            if row is None:
                wanted.append(_Wanted(url, entry, folder, Row(name), is_new=True))
            elif row.source != name:
                foreign += 1
                self._ownership.skip(url, row.source)
            elif self._full or row.stamp != entry.stamp:
                wanted.append(_Wanted(url, entry, folder, row, is_new=False))
            else:
                self._regrant(url, row, replace(row, inherited=folder.access))
        unmet = [url for url, row in rows.items() if row.source == name]
        self._unmet += unmet
        # Another source's file is awaited for ever: that source may give it up.
        self._seals[folder.url] = _Seal(digest, len(wanted) + len(unmet) + foreign + 1)
        self._count_down(folder.url)
        return wanted

    def _count_down(self, folder: str) -> None:
        if seal := self._seals.get(folder):
            seal.awaited -= 1
            if not seal.awaited:
                self._store.seal(folder, self._seals.pop(folder).digest)

    def _regrant(self, url: str, old: Row, new: Row) -> None:
        if self._store.regrant(url, old, new):
            self._tally.updated += 1
        else:
            self._tally.unchanged += 1

    async def _process(self, batch: list[_Wanted]) -> None:
        if foreign := self._ownership.claim([wanted.url for wanted in batch if wanted.is_new]):
            self._reporter.waiting -= len(foreign)
            batch = [wanted for wanted in batch if wanted.url not in foreign]
        answers = await self._source.fetch([wanted.url for wanted in batch], INLINE_BYTES)
        begun: deque[tuple[_Wanted, Item, Result | Future[Result]]] = deque()
        for wanted, answer in zip(batch, answers, strict=True):
            if isinstance(answer, Failure):
                self._keep_unread(wanted, answer)
            else:
                known = None if self._full else wanted.row.content
                begun.append((wanted, answer, self._indexer.begin(answer, known)))
        while begun:  # lets go of each text as soon as it is indexed
            wanted, item, work = begun.popleft()
            result = await self._indexer.result(item, work)
            if not isinstance(item.data, bytes):
                item = await self._source.release(item)
                if item.stamp is None:
                    result.content = None  # it may have changed between hashing and extraction
            self._record(wanted, item, result)
            self._commit_if_due()

    def _record(self, wanted: _Wanted, item: Item, result: Result) -> None:
        old = wanted.row
        row = replace(
            old, stamp=item.stamp, content=result.content, inherited=item.inherited, own=item.own
        )
        if result.extraction:
            self._indexer.record(item, row, result.extraction, result)
        else:
            self._regrant(item.url, old, row)
        self._reporter.waiting -= 1
        if item.stamp == wanted.entry.stamp and item.inherited == wanted.folder.access:
            self._count_down(wanted.folder.url)

    def _keep_unread(self, wanted: _Wanted, failure: Failure) -> None:
        url, row = wanted.url, wanted.row
        self._reporter.waiting -= 1
        if failure.cause is Cause.EXCLUDED:
            self._absences.delete(url, failure.message)
            return
        # If it has changed, so may its permissions have.
        if failure.cause is Cause.REFUSED or row.stamp != wanted.entry.stamp:
            kept = replace(row, own=None)
        else:
            kept = narrowed(row, failure.reach)
        self._store.regrant(url, row, replace(kept, stamp=None, content=None))
        if failure.cause is Cause.MISSING:
            self._store.note(url, [(url, "pending", "it went away during the crawl")])
        else:
            self._store.note(url, [(url, "error", failure.message)])
            self._reporter.problem((url, "error", failure.message))

    def _finish(self) -> None:
        unmet = chain(
            ((url, row) for url in self._unmet if (row := self._store.row(url))),
            chain.from_iterable(map(self._store.own_rows_in, self._unvisited)),
        )
        for url in self._absences.settle(unmet):
            self._count_down(split(url)[0])
        for folder in self._unvisited:
            self._store.seal(folder, None)
        self._ownership.report()
        self._store.commit()
        self._reporter.progress()


def _batches(wanted: Sequence[_Wanted]) -> Iterator[list[_Wanted]]:
    """A file that will stay open ends its batch, which keeps descriptors few."""
    batch: list[_Wanted] = []
    size = 0
    for one in wanted:
        batch.append(one)
        size += one.entry.size
        if len(batch) == BATCH_FILES or size >= BATCH_BYTES or one.entry.size > INLINE_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
