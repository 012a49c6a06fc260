"""The queue of addresses that are said to have changed. One leaves it once it is crawled."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from stook.errors import Error
from stook_server.home import Home

BATCH = 20_000

# A repeated address gets a new serial, so a crawl that began earlier does not take it out.
_SCHEMA = """CREATE TABLE IF NOT EXISTS queue (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT, url TEXT, UNIQUE (source, url))"""


def enqueue(home: Home, pairs: Iterable[tuple[str, str]]) -> None:
    """Of a source and an address. They are on disk when it returns."""
    with _queue(home) as queue, queue:
        queue.executemany("REPLACE INTO queue (source, url) VALUES (?, ?)", pairs)


def waiting(home: Home) -> dict[str, int]:
    """How many addresses each source has."""
    if not (home.crawler_state / "notifications").exists():
        return {}
    with _queue(home) as queue:
        return dict(queue.execute("SELECT source, count(*) FROM queue GROUP BY source"))


def oldest(home: Home, source: str) -> dict[str, int]:
    """Up to a batch of addresses, with their serials."""
    query = "SELECT url, serial FROM queue WHERE source = ? ORDER BY serial LIMIT ?"
    with _queue(home) as queue:
        return dict(queue.execute(query, (source, BATCH)))


def dismiss(home: Home, source: str, through: int | None = None) -> None:
    """Those up to a serial, or all."""
    query = "DELETE FROM queue WHERE source = ? AND serial <= coalesce(?, serial)"
    with _queue(home) as queue, queue:
        queue.execute(query, (source, through))


@contextmanager
def _queue(home: Home) -> Iterator[sqlite3.Connection]:
    home.crawler_state.mkdir(0o700, parents=True, exist_ok=True)
    path = home.crawler_state / "notifications"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as queue:
            queue.execute(_SCHEMA)
            yield queue
    except sqlite3.Error as error:
        raise Error(f"cannot use the queue of notifications {path}: {error}") from error
