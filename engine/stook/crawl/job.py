"""What a worker does with one file."""

import io
import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO

import mmh3
import msgspec

from stook.crawl.report import CrawlError
from stook.extract import HEAD_BYTES, Extraction, Options, extract, glance

MEMBERS_IN_MEMORY = 8_000_000
"""Characters of one file's members. The others wait on disk."""

RETRY = ""
"""The recipe of a file that is read again after any change to extractors, options or limits."""


class Result(msgspec.Struct):
    content: bytes | None
    extraction: Extraction | None
    """None if the content is as it was."""
    spool: str | None = None
    """A file with the members that follow those in `extraction`."""
    digest: object = None
    """What the job's `then` made of the extraction."""

    def members(self) -> Iterator[Extraction]:
        """Can be read once."""
        yield from self.extraction.members if self.extraction else ()
        if self.spool:
            with open(self.spool, "rb") as file, suppress(EOFError):
                Path(self.spool).unlink()
                while True:
                    yield pickle.load(file)


def content_hash(facts: str, pieces: Iterable[bytes]) -> bytes:
    hasher = mmh3.mmh3_x64_128(facts.encode())
    for piece in pieces:
        hasher.update(piece)
    return hasher.digest()


@lru_cache(maxsize=1)
def _unpickled(pickled: bytes) -> Options:
    options: Options = pickle.loads(pickled)
    return options


class Job(msgspec.Struct):
    name: str
    options: bytes
    """Pickled once for all jobs: that costs more than the rest of sending a small file."""
    seconds: float
    scratch: str
    facts: str
    """What goes into its document besides its bytes."""
    content: bytes | None
    """Given bytes, their hash. Given a file, the hash that means there is nothing to do."""
    then: Callable[[Extraction], object] | None = None
    """Runs in the worker, on the extraction."""
    content_type: str | None = None

    def __call__(self, data: bytes | io.FileIO) -> Result:
        if isinstance(data, bytes):
            return self._extract(data, self.content)
        file = io.BufferedReader(data)
        file.seek(0)
        head = file.read(HEAD_BYTES)
        textless = glance(head, self.name, _unpickled(self.options))
        file.seek(0)
        pieces = [head] if textless else iter(lambda: file.read(1 << 20), b"")
        content = content_hash(self.facts, pieces)
        if content == self.content:
            return Result(content, None)
        if textless:
            return Result(content, textless, None, self.then and self.then(textless))
        return self._extract(file, content)

    def _extract(self, data: bytes | IO[bytes], content: bytes | None) -> Result:
        options = _unpickled(self.options)
        members: list[Extraction] = []
        room = MEMBERS_IN_MEMORY
        spool = None

        def keep(member: Extraction) -> None:
            nonlocal room, spool
            room -= len(member.text) + 500
            if room > 0:
                members.append(member)
                return
            if spool is None:
                Path(self.scratch).mkdir(0o700, exist_ok=True)
                path = Path(self.scratch, os.urandom(8).hex())
                spool = files.enter_context(path.open("xb"))
            pickle.dump(member, spool, pickle.HIGHEST_PROTOCOL)

        # Readers that can stop early do so, and keep their text, before the process is killed.
        began, seconds = time.monotonic(), 0.9 * self.seconds
        try:
            with ExitStack() as files:
                extraction = extract(
                    data,
                    self.name,
                    options,
                    content_type=self.content_type,
                    seconds=seconds,
                    on_member=keep,
                )
        except OSError as error:
            raise CrawlError(f"cannot write to {self.scratch}: {error.strerror}") from error
        extraction.members = members
        digest = self.then and self.then(extraction)
        if time.monotonic() - began >= seconds:
            extraction.recipe = RETRY
        return Result(content, extraction, spool.name if spool else None, digest)
