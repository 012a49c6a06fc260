"""Keeps a catalog in step with its sources.

`state` is a private folder for ledgers and locks. Catalogs with different names may share one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from stook.crawl.ledger import open_ledger, path_in
from stook.crawl.lock import is_locked, locked
from stook.crawl.report import (
    BusyError,
    CrawlError,
    Event,
    Outcome,
    Progress,
    Record,
    SourceStatus,
    Tally,
)
from stook.crawl.settings import SourceSettings

if TYPE_CHECKING:
    from stook import Catalog

__all__ = [
    "BusyError",
    "CrawlError",
    "Event",
    "Outcome",
    "Progress",
    "Record",
    "SourceSettings",
    "SourceStatus",
    "Tally",
    "crawl",
    "forget",
    "last_outcome",
    "log",
    "status",
]


def crawl(
    catalog: Catalog,
    source: SourceSettings,
    state: Path,
    *,
    never: Iterable[Path] = (),
    full: bool = False,
    confirm_deletions: bool = False,
    listener: Callable[[Event], object] | None = None,
) -> Tally:
    """Bring `catalog` up to date with `source`. It runs its own event loop in this thread.

    `never` names files and folders to leave out, besides the catalog and `state`. `full` reads
    every file again. `confirm_deletions` lets the documents of a missing or emptied start
    address go. Raises BusyError if the source is being crawled, UsageError for a start address
    that no source can read, and CrawlError or CatalogError if the work cannot be saved. Ctrl-C
    commits what is done before KeyboardInterrupt is raised.
    """
    import uvloop

    from stook.crawl.reporter import Reporter
    from stook.crawl.run import Crawl
    from stook.crawl.store import Store
    from stook.sources import open_source

    never = (*never, state, Path(catalog.path))
    origin = open_source(source.start, never=never, has_readers=source.readers is not None)
    path = path_in(state, catalog.name)
    with (
        open_ledger(path) as ledger,
        locked(path, source.name),
        closing(Store(catalog, ledger, source)) as store,
    ):
        number = ledger.begin_crawl(source.name)
        run = Crawl(origin, store, source, Reporter(source.name, listener), full, confirm_deletions)
        tally = uvloop.run(run.run())
        ledger.end_crawl(number, source.name, tally)
        return tally


def forget(catalog: Catalog, source: str, state: Path) -> int:
    """Remove a source's documents and all that is known of it. Returns how many files it had."""
    from stook.crawl.store import remove_documents

    path = path_in(state, catalog.name)
    with open_ledger(path) as ledger, locked(path, source):
        removed = remove_documents(catalog, source)
        ledger.forget(source)
    return removed


def status(catalog_name: str, state: Path) -> dict[str, SourceStatus]:
    """Every source that has been crawled into the catalog and not forgotten, by name."""
    path = path_in(state, catalog_name)
    if not path.exists():
        return {}
    found = {}
    with open_ledger(path) as ledger:
        for name in ledger.marks():
            started, ended, tally = ledger.last_crawl(name)
            outcomes = ledger.count_outcomes(name)
            found[name] = SourceStatus(
                name=name,
                files=ledger.count_files(name),
                warnings=outcomes.get("warning", 0),
                errors=outcomes.get("error", 0),
                held=tally.held if tally else 0,
                running=is_locked(path, name),
                started=started,
                ended=ended,
                tally=tally,
            )
    return found


def log(
    catalog_name: str, state: Path, *, source: str | None = None, outcome: Outcome | None = None
) -> list[Record]:
    """The addresses whose last outcome was not plain success, in order."""
    path = path_in(state, catalog_name)
    if not path.exists():
        return []
    with open_ledger(path) as ledger:
        return ledger.records(source, outcome)


def last_outcome(catalog_name: str, state: Path, url: str) -> Record | None:
    """What last happened to `url`, or to a folder above it that failed. None if never seen."""
    path = path_in(state, catalog_name)
    if not path.exists():
        return None
    with open_ledger(path) as ledger:
        return ledger.record(url)
