"""The SQLite file that all workers and commands share. It holds no secret, only hashes."""

import fcntl
import hashlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stook.errors import Error
from stook_server.home import PRIVATE

_VERSION = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS users (name TEXT PRIMARY KEY, password TEXT, admin INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS members (
    user TEXT NOT NULL REFERENCES users ON DELETE CASCADE, name TEXT NOT NULL,
    PRIMARY KEY (user, name));
CREATE TABLE IF NOT EXISTS links (
    user TEXT NOT NULL REFERENCES users ON DELETE CASCADE, target TEXT NOT NULL, uid INTEGER,
    PRIMARY KEY (user, target));
CREATE TABLE IF NOT EXISTS sessions (
    digest BLOB PRIMARY KEY, user TEXT REFERENCES users ON DELETE CASCADE, expires REAL NOT NULL);
CREATE TABLE IF NOT EXISTS owner_links (digest BLOB PRIMARY KEY, expires REAL NOT NULL);
CREATE TABLE IF NOT EXISTS tokens (name TEXT PRIMARY KEY, digest BLOB UNIQUE, token TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS attempts (name BLOB NOT NULL, address TEXT NOT NULL, time REAL NOT NULL);
CREATE INDEX IF NOT EXISTS attempts_by_name ON attempts (name);
CREATE INDEX IF NOT EXISTS attempts_by_address ON attempts (address);
PRAGMA user_version = {_VERSION};
COMMIT;
"""


def digest(secret: str) -> bytes:
    """Enough for a long random secret, which cannot be guessed."""
    return hashlib.sha256(secret.encode(errors="surrogatepass")).digest()


class Database:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "accounts.sqlite"
        self._local = threading.local()

    def rows(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._connection().execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise Error(f"cannot use the accounts in {self._file}: {error}") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.rows("BEGIN IMMEDIATE")
        try:
            yield
            self.rows("COMMIT")
        finally:
            self._connection().rollback()

    def close(self) -> None:
        """Closes this thread's connection. None may be carried into a forked process."""
        if connection := self._local.__dict__.pop("connection", None):
            connection.close()

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            self._local.connection = self._open()
        connection: sqlite3.Connection = self._local.connection
        return connection

    def _open(self) -> sqlite3.Connection:
        self._file.parent.mkdir(PRIVATE, exist_ok=True)
        connection = sqlite3.connect(self._file, timeout=10, isolation_level=None)
        connection.execute("PRAGMA foreign_keys = ON")
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > _VERSION:
            raise Error(f"{self._file} was written by a later release of stook")
        if version < _VERSION:
            folder = os.open(self._file.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)  # SQLite does not wait to change its journal
                self._file.chmod(0o600)
                connection.executescript(_SCHEMA)
            finally:
                os.close(folder)
        return connection
