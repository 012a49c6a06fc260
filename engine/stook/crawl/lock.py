"""One crawl of a source at a time. The lock ends with its process, however that ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stook.crawl.ledger import side_file
from stook.crawl.report import BusyError, CrawlError

PATIENCE_SECONDS = 0.25  # outlasts a look by `is_locked`


@contextmanager
def locked(ledger: Path, source: str, patience: float = PATIENCE_SECONDS) -> Iterator[None]:
    path = side_file(ledger, source, "lock")
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise CrawlError(f"cannot write to {path.parent}: {error.strerror}") from error
    try:
        deadline = time.monotonic() + patience
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise BusyError(f"the source {source!r} is being crawled already") from None
                time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)


def is_locked(ledger: Path, source: str) -> bool:
    try:
        with locked(ledger, source, patience=0.02):
            return False
    except BusyError:
        return True
