"""What the crawls of one catalog know, in SQLite. All but the log can be had again by crawling."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import mmh3
import msgspec

from stook.access import Access
from stook.crawl.report import CrawlError, Outcome, Record, Tally

VERSION = 1
BUSY_SECONDS = 600
DELETIONS_KEPT_SECONDS = 90 * 86400
CRAWLS_KEPT = 1000

_SCHEMA = (
    # `mark` is what the catalog's manifest holds when it agrees with these tables. `intent` is
    # the change to them that goes with the commit that will bring `intended_mark`.
    """CREATE TABLE sources (
        name TEXT PRIMARY KEY, mark TEXT, intended_mark TEXT, intent BLOB, reading TEXT,
        starts TEXT, readers TEXT)""",
    # A digest stands for a listing with which all of the folder's items agree.
    """CREATE TABLE folders (
        source TEXT, url TEXT, digest BLOB, PRIMARY KEY (source, url)) WITHOUT ROWID""",
    # One row an address, so one owner. It is written before the document is, as a claim.
    """CREATE TABLE items (
        folder TEXT, name TEXT, source TEXT NOT NULL, time REAL NOT NULL, stamp BLOB,
        content BLOB, recipe TEXT, inherited INTEGER, own INTEGER, access INTEGER,
        PRIMARY KEY (folder, name)) WITHOUT ROWID""",
    "CREATE TABLE mounts (source TEXT, url TEXT, PRIMARY KEY (source, url)) WITHOUT ROWID",
    "CREATE TABLE accesses (id INTEGER PRIMARY KEY, gates BLOB UNIQUE)",
    # Outcomes other than plain success. `item` is the file whose next reading replaces the row.
    """CREATE TABLE log (
        source TEXT, item TEXT, url TEXT, outcome TEXT, message TEXT, time REAL,
        PRIMARY KEY (item, source, url)) WITHOUT ROWID""",
    """CREATE TABLE crawls (
        id INTEGER PRIMARY KEY, source TEXT, started REAL, ended REAL, tally TEXT)""",
)
_ROW = "folder || name, source, stamp, content, recipe, inherited, own, access"
_RECORD = "url, source, outcome, message, time"

WHOLE_CRAWL = ""
"""The `item` of log rows about folders and start addresses, which every crawl replaces."""

Note = tuple[str, Outcome, str]
"""An address, its outcome and a message."""


class Row(msgspec.Struct, frozen=True, gc=False):
    source: str
    stamp: bytes | None = None
    """None: fetch it, whatever the listing says."""
    content: bytes | None = None
    """A hash of what the document was made from. None: extract it again."""
    recipe: str | None = None
    """Which extractors and options made the document."""
    inherited: Access | None = None
    """None if the crawler was refused a folder above it."""
    own: Access | None = None
    """None if the crawler was refused the item."""
    access: Access | None = None
    """What its document has. None if there is no document."""


def split(url: str) -> tuple[str, str]:
    folder, slash, name = url.rpartition("/")
    return folder + slash, name


def enclosing(url: str) -> Iterator[str]:
    """`url` and the folders above it, nearest first, all without a closing slash."""
    url = url.removesuffix("/")
    while url:
        yield url
        url = url.rpartition("/")[0]


def path_in(state: Path, catalog_name: str) -> Path:
    return state / f"{catalog_name}.ledger"


def side_file(ledger: Path, source: str, kind: str) -> Path:
    return ledger.with_suffix(f".{mmh3.hash128(source):032x}.{kind}")


@contextmanager
def open_ledger(path: Path) -> Iterator["Ledger"]:
    """Creates it if need be. A failure of SQLite within the block becomes a CrawlError."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600, exist_ok=False)
    except FileExistsError:
        pass
    except OSError as error:
        raise CrawlError(f"cannot write to {path.parent}: {error.strerror}") from error
    database = None
    try:
        database = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
        yield Ledger(database, path)
    except sqlite3.OperationalError as error:
        raise CrawlError(f"cannot use the crawl ledger in {path.parent}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise CrawlError(
            f"the crawl ledger {path} is damaged ({error}). Remove it: the next crawl reads "
            "every file again and loses no document"
        ) from error
    finally:
        if database:
            database.close()


class Ledger:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self.path = path
        self._database = database
        self._run = database.execute
        self._run_each = database.executemany
        self._access = lru_cache(maxsize=16384)(self._load_access)
        self._access_id = lru_cache(maxsize=16384)(self._intern_access)
        self._run("PRAGMA synchronous = NORMAL")
        self._run("PRAGMA temp_store = MEMORY")
        if self._value("PRAGMA user_version") == 0:
            self._create()
        if (version := self._value("PRAGMA user_version")) != VERSION:
            raise CrawlError(
                f"the crawl ledger {path} has version {version}, and this release reads version "
                f"{VERSION}. Upgrade stook, or remove the file and crawl again"
            )

    def _create(self) -> None:
        while True:
            try:
                self._run("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # SQLite does not wait here for another crawl that is creating the file too.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                time.sleep(0.01)
        with self._transaction():
            if self._value("PRAGMA user_version") == 0:
                for statement in (*_SCHEMA, f"PRAGMA user_version = {VERSION}"):
                    self._run(statement)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._run("BEGIN IMMEDIATE")
        with self._database:
            yield

    def _value(self, query: str, *arguments: object) -> Any:
        row = self._run(query, arguments).fetchone()
        return row[0] if row else None

    def _load_access(self, number: int | None) -> Access | None:
        gates = self._value("SELECT gates FROM accesses WHERE id = ?", number)
        return Access(msgspec.msgpack.decode(gates)) if gates else None

    def _intern_access(self, access: Access | None) -> int | None:
        if access is None:
            return None
        gates = msgspec.msgpack.encode(access.gates)
        self._run("INSERT OR IGNORE INTO accesses (gates) VALUES (?)", (gates,))
        return int(self._value("SELECT id FROM accesses WHERE gates = ?", gates))

    # Items

    def _rows(self, condition: str, *arguments: str) -> dict[str, Row]:
        access = self._access
        found = self._run(f"SELECT {_ROW} FROM items WHERE {condition}", arguments).fetchall()
        return {
            url: Row(source, stamp, content, recipe, access(inherited), access(own), access(given))
            for url, source, stamp, content, recipe, inherited, own, given in found
        }

    def row(self, url: str) -> Row | None:
        return self._rows("folder = ? AND name = ?", *split(url)).get(url)

    def rows_in(self, folder: str) -> dict[str, Row]:
        """Of every source."""
        return self._rows("folder = ?", folder)

    def digests(self, source: str) -> dict[str, bytes | None]:
        """Has every folder in which the source has a row."""
        return dict(self._run("SELECT url, digest FROM folders WHERE source = ?", (source,)))

    def folders_under(self, source: str, url: str) -> list[str]:
        """`url` has no closing slash."""
        query = "SELECT url FROM folders WHERE source = ? AND url >= ? AND url < ?"
        return [found for (found,) in self._run(query, (source, url + "/", url + "0"))]  # "/" + 1

    def mounts(self, source: str) -> set[str]:
        """The folders, without a closing slash, on which other storage has been seen."""
        return {url for (url,) in self._run("SELECT url FROM mounts WHERE source = ?", (source,))}

    def add_mount(self, source: str, url: str) -> None:
        self._run("REPLACE INTO mounts VALUES (?, ?)", (source, url))

    def drop_mount(self, source: str, url: str) -> None:
        self._run("DELETE FROM mounts WHERE source = ? AND url = ?", (source, url))

    def claim(self, source: str, urls: Sequence[str]) -> list[str]:
        """Make `source` the owner of each address that has no row. Returns the others."""
        keys, now = [split(url) for url in urls], time.time()
        with self._transaction():
            self._doubt_folders(source, {folder for folder, _ in keys})
            insert = "INSERT OR IGNORE INTO items (folder, name, source, time) VALUES (?, ?, ?, ?)"
            return ["".join(k) for k in keys if not self._run(insert, (*k, source, now)).rowcount]

    def _doubt_folders(self, source: str, urls: Iterable[str]) -> None:
        self._run_each("REPLACE INTO folders VALUES (?, ?, NULL)", ((source, u) for u in urls))

    def announce(self, source: str, starts: Sequence[str], readers: str) -> dict[str, list[str]]:
        """Record where `source` starts. Returns the starts of the sources with other `readers`."""
        update = "UPDATE sources SET starts = ?, readers = ? WHERE name = ?"
        self._run(update, (msgspec.json.encode(starts).decode(), readers, source))
        found = self._run("SELECT name, starts FROM sources WHERE readers != ?", (readers,))
        return {name: msgspec.json.decode(theirs) for name, theirs in found}

    def reading(self, source: str) -> str | None:
        """What the extractors and their options were when the recipes were last reviewed."""
        reading: str | None = self._value("SELECT reading FROM sources WHERE name = ?", source)
        return reading

    def recipes(self, source: str) -> list[str]:
        query = "SELECT DISTINCT recipe FROM items WHERE source = ? AND recipe NOT NULL"
        return [recipe for (recipe,) in self._run(query, (source,))]

    def outdate(self, source: str, recipes: Sequence[str], reading: str) -> None:
        """Have the items that were made with `recipes` extracted again."""
        stale = "source = ? AND recipe IN (SELECT value FROM json_each(?))"
        arguments = source, msgspec.json.encode(recipes).decode()
        with self._transaction():
            folders = self._run(f"SELECT DISTINCT folder FROM items WHERE {stale}", arguments)
            self._doubt_folders(source, [folder for (folder,) in folders])
            self._run(f"UPDATE items SET stamp = NULL, content = NULL WHERE {stale}", arguments)
            self._run("UPDATE sources SET reading = ? WHERE name = ?", (reading, source))

    # Keeping step with the catalog

    def intend(
        self,
        source: str,
        mark: str | None,
        rows: Mapping[str, Row | None],
        notes: Mapping[str, Sequence[Note]],
        digests: Mapping[str, bytes | None],
    ) -> None:
        """Put on disk what `settle` will do once the catalog has `mark`.

        None removes a row, or a folder if it has no rows.
        """
        number = self._access_id
        self._run("PRAGMA synchronous = FULL")  # also for the claims, which precede this in the WAL
        with self._transaction():
            written = [
                (
                    *(*split(url), row.stamp, row.content, row.recipe),
                    *(number(row.inherited), number(row.own), number(row.access)),
                )
                for url, row in rows.items()
                if row
            ]
            removed = [split(url) for url, row in rows.items() if not row]
            self._run(
                "UPDATE sources SET intended_mark = ?, intent = ? WHERE name = ?",
                (mark, msgspec.msgpack.encode((written, removed, notes, digests)), source),
            )
        self._run("PRAGMA synchronous = NORMAL")

    def settle(self, source: str, mark: str | None) -> bool:
        """Carry out or drop the intent, given the catalog's `mark`. False if it is a stranger's."""
        with self._transaction():
            self._run("INSERT OR IGNORE INTO sources (name) VALUES (?)", (source,))
            query = "SELECT mark, intended_mark, intent FROM sources WHERE name = ?"
            settled, intended, intent = self._run(query, (source,)).fetchone()
            if intent is not None:
                if intended == mark:
                    self._apply(source, *msgspec.msgpack.decode(intent))
                    settled = intended
                update = "UPDATE sources SET mark = ?, intent = NULL WHERE name = ?"
                self._run(update, (settled, source))
        return bool(settled == mark)

    def _apply(
        self,
        source: str,
        written: list[list[Any]],
        removed: list[list[str]],
        notes: dict[str, list[Note]],
        digests: dict[str, bytes | None],
    ) -> None:
        now = time.time()
        self._run_each(
            "REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            ((folder, name, source, now, *rest) for folder, name, *rest in written),
        )
        self._run_each("DELETE FROM items WHERE folder = ? AND name = ?", removed)
        self._doubt_folders(source, {row[0] for row in written + removed})
        self._run_each(
            "REPLACE INTO folders VALUES (?, ?, ?)",
            ((source, url, digest) for url, digest in digests.items() if digest),
        )
        self._run_each(
            "DELETE FROM folders WHERE source = ?1 AND url = ?2 "
            "AND NOT EXISTS (SELECT 1 FROM items WHERE folder = ?2 AND source = ?1)",
            ((source, url) for url, digest in digests.items() if not digest),
        )
        self._run_each(
            "DELETE FROM log WHERE item = ? AND source = ?", ((item, source) for item in notes)
        )
        self._run_each(
            "REPLACE INTO log VALUES (?, ?, ?, ?, ?, ?)",
            ((source, item, *note, now) for item, some in notes.items() for note in some),
        )

    def restart(self, source: str, mark: str | None, rows: Iterable[tuple[str, Row]]) -> None:
        """Know nothing of `source` but `rows`, which come from the catalog that has `mark`."""
        number, now, folders = self._access_id, time.time(), set()
        with self._transaction():
            self._erase(source, "items", "folders", "log")
            for url, row in rows:
                folder, name = split(url)
                folders.add(folder)
                accesses = number(row.inherited), number(row.own), number(row.access)
                self._run(
                    "REPLACE INTO items VALUES (?, ?, ?, ?, NULL, NULL, NULL, ?, ?, ?)",
                    (folder, name, source, now, *accesses),
                )
            self._doubt_folders(source, folders)
            self._run("UPDATE sources SET mark = ? WHERE name = ?", (mark, source))

    def forget(self, source: str) -> None:
        with self._transaction():
            self._erase(source, "items", "folders", "mounts", "log", "crawls")
            self._run("DELETE FROM sources WHERE name = ?", (source,))

    def _erase(self, source: str, *tables: str) -> None:
        for table in tables:
            self._run(f"DELETE FROM {table} WHERE source = ?", (source,))

    # History

    def begin_crawl(self, source: str) -> int:
        query = "INSERT INTO crawls (source, started) VALUES (?, ?) RETURNING id"
        return int(self._run(query, (source, time.time())).fetchall()[0][0])

    def end_crawl(self, number: int, source: str, tally: Tally) -> None:
        now = time.time()
        with self._transaction():
            self._run(
                "UPDATE crawls SET ended = ?, tally = ? WHERE id = ?",
                (now, msgspec.json.encode(tally).decode(), number),
            )
            self._run(
                "DELETE FROM crawls WHERE id IN "
                "(SELECT id FROM crawls WHERE source = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (source, CRAWLS_KEPT),
            )
            if tally.deleted:
                self._run(
                    "DELETE FROM log WHERE outcome = 'deleted' AND time < ?",
                    (now - DELETIONS_KEPT_SECONDS,),
                )

    def marks(self) -> dict[str, str | None]:
        """By source, in order of name."""
        return dict(self._run("SELECT name, mark FROM sources ORDER BY name"))

    def last_crawl(self, source: str) -> tuple[datetime | None, datetime | None, Tally | None]:
        query = "SELECT started, ended, tally FROM crawls WHERE source = ? ORDER BY id DESC LIMIT 1"
        started, ended, tally = self._run(query, (source,)).fetchone() or (None, None, None)
        return (
            started and _date(started),
            ended and _date(ended),
            tally and msgspec.json.decode(tally, type=Tally),
        )

    def count_files(self, source: str) -> int:
        query = "SELECT count(*) FROM items WHERE source = ? AND access NOT NULL"
        return int(self._value(query, source))

    def count_outcomes(self, source: str) -> dict[Outcome, int]:
        query = "SELECT outcome, count(*) FROM log WHERE source = ? GROUP BY outcome"
        return dict(self._run(query, (source,)))

    def records(self, source: str | None, outcome: Outcome | None) -> list[Record]:
        condition = "source = coalesce(?, source) AND outcome = coalesce(?, outcome) ORDER BY url"
        return self._records(condition, source, outcome)

    def record(self, url: str) -> Record | None:
        """Its own outcome, unless the last crawl failed at a folder above it."""
        item = url.partition("#")[0]
        query = "SELECT source, time, access NOT NULL FROM items WHERE folder = ? AND name = ?"
        owner, when, indexed = self._run(query, split(item)).fetchone() or (None, 0.0, False)
        owned = "item = ? AND url IN (?, ?) AND source = coalesce(?, source) ORDER BY time DESC"
        for above in enclosing(item):
            for record in self._records(owned, WHOLE_CRAWL, above, above + "/", owner):
                return record
        for record in self._records(owned, item, url, item, owner):
            if record.url == url or record.outcome != "warning":
                return record
        if owner is None:
            return None
        return Record(url, owner, "indexed" if indexed else "pending", "", _date(when))

    def _records(self, condition: str, *arguments: object) -> list[Record]:
        found = self._run(f"SELECT {_RECORD} FROM log WHERE {condition}", arguments)
        return [
            Record(url, source, outcome, message, _date(when))
            for url, source, outcome, message, when in found
        ]


def _date(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
