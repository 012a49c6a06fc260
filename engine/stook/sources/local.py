"""Folders and files on this machine."""

import asyncio
import errno
import os
import stat
import struct
import time
from collections.abc import AsyncIterator, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

import mmh3

from stook.access import posix
from stook.errors import UsageError
from stook.sources.descent import Descent, Excluded, Level, Parts, Policy, parts_of, path_of
from stook.sources.model import Cause, Entry, Failure, Folder, Item

BATCH_ENTRIES = 2000

LOCK_FILES = ("~$", ".~lock.")
"""What Microsoft Office and LibreOffice put before the name of a document that is open."""

_SCHEME = "file://"
_STAMP = struct.Struct("<QddQIII")
# A link, a socket or a device in the place of a file or folder counts as its absence.
_ABSENT = frozenset({errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENXIO})


def address_of(parts: Parts) -> str:
    """As `Path.as_uri()` writes it, except that / has no closing slash either."""
    return _SCHEME + (quote_from_bytes(os.fsencode(path_of(parts))) if parts else "")


def path_from(start: str) -> str:
    """The path that `start`, a path or a file: address, names."""
    path = start
    if start[:5].lower() == "file:":
        path = start[5:]
        if path.startswith("//"):
            host, slash, rest = path[2:].partition("/")
            if host.lower() not in ("", "localhost"):
                raise UsageError(f"{start} names another machine; a local path starts file:///")
            path = slash + rest
        path = os.fsdecode(unquote_to_bytes(os.fsencode(path)))
    if not path or "\0" in path:
        raise UsageError(f"{start!r} is not a path")
    return path


class LocalSource:
    """Lists and reads regular files, with the permissions that Linux gives them."""

    def __init__(self, starts: Iterable[str], never: Iterable[Path], has_readers: bool) -> None:
        paths = [path_from(start) for start in starts]
        if has_readers:
            for path in paths:
                _refuse_planted_links(path)
        self._roots = sorted({parts_of(os.path.realpath(path)) for path in paths})
        self._policy = Policy(never, has_readers)
        self._banned_folders = {parts[:-1] for parts in self._policy.banned_paths}
        self._listings = self._list_all()
        # A stalled mount must not stall the event loop. More threads would only fight for the GIL.
        self._thread = ThreadPoolExecutor(1, "stook-local")

    @property
    def starts(self) -> Sequence[str]:
        return [address_of(root) for root in self._roots]

    async def walk(self) -> AsyncIterator[Sequence[Folder | Failure]]:
        while batch := await asyncio.wrap_future(self._thread.submit(self._next_batch)):
            yield batch

    async def fetch(self, urls: Sequence[str], limit: int) -> Sequence[Item | Failure]:
        return await asyncio.wrap_future(self._thread.submit(self._read_all, urls, limit))

    async def close(self) -> None:
        self._thread.submit(self._listings.close)
        self._thread.shutdown(wait=False)

    def _next_batch(self) -> list[Folder | Failure]:
        batch: list[Folder | Failure] = []
        room = BATCH_ENTRIES
        for found in self._listings:
            batch.append(found)
            room -= 4 + (found.count if isinstance(found, Folder) else 0)
            if room <= 0:
                break
        return batch

    def _list_all(self) -> Generator[Folder | Failure, None, None]:
        with closing(Descent(self._policy)) as descent:
            trees: list[Parts] = []
            lone_files: dict[Parts, dict[str, bytes]] = {}
            for root in self._roots:
                try:
                    status = self._examine(descent, root)
                except OSError as error:
                    yield _failure(address_of(root), error, descent)
                    continue
                if trees and root[: len(trees[-1])] == trees[-1]:
                    continue  # it is listed as part of another start address
                if stat.S_ISDIR(status.st_mode):
                    trees.append(root)
                else:
                    lone_files.setdefault(root[:-1], {})[root[-1]] = _stamp(status)
            for parts, stamps in lone_files.items():
                try:
                    yield _folder(parts, descent.move(parts), stamps)
                except OSError as error:
                    for name in stamps:
                        yield _failure(address_of((*parts, name)), error, descent)
            for root in trees:
                yield from self._list_tree(descent, root)

    def _examine(self, descent: Descent, root: Parts) -> os.stat_result:
        parent = descent.move(root[:-1]).descriptor
        status = os.stat(root[-1] if root else ".", dir_fd=parent, follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            descent.move(root)
        elif stat.S_ISREG(status.st_mode):
            self._read(descent, root, "", limit=0)
        else:
            raise OSError(errno.ENOTDIR, "it is neither a folder nor a regular file")
        return status

    def _list_tree(self, descent: Descent, root: Parts) -> Iterator[Folder | Failure]:
        waiting = [root]
        while waiting:
            parts = waiting.pop()
            try:
                level = descent.move(parts)
                stamps, subfolders = self._scan(parts, level)
            except OSError as error:
                failure = _failure(address_of(parts) + "/", error, descent)
                if failure.cause is not Cause.MISSING or parts == root:
                    yield failure
                continue
            waiting += [(*parts, name) for name in sorted(subfolders, reverse=True)]
            yield _folder(parts, level, stamps)

    def _scan(self, parts: Parts, level: Level) -> tuple[dict[str, bytes], list[str]]:
        """All that a crawl does for an unchanged file happens in this loop."""
        if not level.listable:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        stamps, subfolders = {}, []
        policy = self._policy
        suspect, banned_inodes = parts in self._banned_folders, policy.banned_inodes
        with os.scandir(level.descriptor) as entries:
            for entry in entries:
                name = entry.name
                if not entry.is_file(follow_symlinks=False):
                    if entry.is_dir(follow_symlinks=False):
                        subfolders.append(name)
                    continue
                if name.startswith(LOCK_FILES):
                    continue
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                except PermissionError:
                    raise
                except OSError:
                    stamps[name] = _UNKNOWN  # fetching it reports the cause, for this file alone
                    continue
                if not (
                    (suspect or status.st_ino in banned_inodes)
                    and policy.bans((*parts, name), status)
                ):
                    stamps[name] = _stamp(status)
        return stamps, subfolders

    def _read_all(self, urls: Sequence[str], limit: int) -> list[Item | Failure]:
        # Coming down from / again gives each file the ancestors that it has now, not when listed.
        answers: list[Item | Failure] = []
        with closing(Descent(self._policy)) as descent:
            for url in urls:
                try:
                    answers.append(self._read(descent, parts_of(path_from(url)), url, limit))
                except OSError as error:
                    answers.append(_failure(url, error, descent))
        return answers

    def _read(self, descent: Descent, parts: Parts, url: str, limit: int) -> Item:
        level = descent.move(parts[:-1])
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
        descriptor = os.open(parts[-1], flags, dir_fd=level.descriptor)
        try:
            now = time.time()
            before = os.fstat(descriptor)
            if not stat.S_ISREG(before.st_mode):
                raise OSError(errno.ENOENT, "it is no longer a regular file")
            own = self._policy.access(posix.READ, parts, descriptor, before)
            data = _content(descriptor, before.st_size) if before.st_size <= limit else None
            after = os.fstat(descriptor)
            stamp = _stamp(before)
            steady = stamp == _stamp(after) and now - before.st_ctime > _clock_step(before)
            if not steady:
                own &= self._policy.access(posix.READ, parts, descriptor, after)
        finally:
            os.close(descriptor)
        return Item(
            url=url,
            name=os.fsencode(parts[-1]).decode(errors="replace"),
            data=data,
            size=before.st_size,
            modified=_date(before.st_mtime),
            stamp=stamp if steady else None,
            inherited=level.access,
            own=own,
        )


_UNKNOWN = bytes(_STAMP.size)


def _stamp(s: os.stat_result) -> bytes:
    # No user can set ctime, and it moves with every write, chmod, chown and setfacl.
    return _STAMP.pack(s.st_size, s.st_mtime, s.st_ctime, s.st_ino, s.st_mode, s.st_uid, s.st_gid)


def _clock_step(status: os.stat_result) -> float:
    """For how many seconds after a change another one can get the same time."""
    return 0.025 if status.st_ctime_ns % 1_000_000_000 else 2.025


def _folder(parts: Parts, level: Level, stamps: dict[str, bytes]) -> Folder:
    entries = (
        Entry(quote_from_bytes(os.fsencode(name)), stamp, int.from_bytes(stamp[:8], "little"))
        for name, stamp in stamps.items()
    )
    listing = os.fsencode("/".join(stamps)) + b"\0" + b"".join(stamps.values())
    digest = mmh3.mmh3_x64_128_digest(listing)
    return Folder(address_of(parts) + "/", level.access, entries, len(stamps), digest)


def _content(descriptor: int, size: int) -> bytes:
    """The first `size` bytes, however the file grows meanwhile."""
    pieces = []
    while size and (piece := os.read(descriptor, size)):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def _date(seconds: float) -> datetime | None:
    try:
        return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        return None


def _failure(url: str, error: OSError, descent: Descent) -> Failure:
    if isinstance(error, Excluded) or error.errno in _ABSENT:
        cause = Cause.MISSING
    else:
        cause = Cause.REFUSED if isinstance(error, PermissionError) else Cause.UNREACHABLE
    message = error.strerror or str(error)
    if error.errno == errno.EACCES:
        message += f"; let the crawler (uid {os.geteuid()}) read it"
    return Failure(url, cause, message[:1].lower() + message[1:], descent.reach)


def _refuse_planted_links(path: str, hops: int = 0) -> None:
    """Whoever can point a start address elsewhere could lend its `readers` to any folder."""
    given = Path(path).absolute()
    for step in (given, *given.parents):
        try:
            status = step.lstat()
        except OSError:
            continue
        if stat.S_ISLNK(status.st_mode) and hops < 40:
            if status.st_uid not in (0, os.geteuid()):
                raise UsageError(
                    f"{step} is a link that belongs to uid {status.st_uid}, who could point it "
                    "anywhere; a source with `readers` must start at the real path"
                )
            return _refuse_planted_links(
                str(step.parent / step.readlink()), hops + 1
            ) or _refuse_planted_links(str(step.parent), hops + 1)
    return None
