"""Reaches local files from / one descriptor at a time, so that no symlink is ever followed."""

import errno
import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from stook.access import NOBODY, Access, posix

Parts = tuple[str, ...]
"""The names that lead from / to a file or folder."""

OPEN_FOLDERS = 48
"""Descriptors held on the way down. Those further up are opened again when needed."""

BANNED = "stook's own files and password files are never crawled"

_FOLDER = os.O_DIRECTORY | os.O_NOFOLLOW
# Their servers decide who may read; the mode that they show may say anything.
_OPAQUE = ("cifs", "smb", "nfs4", "fuse", "virtiofs", "afs")
_KERNEL_VIEWS = frozenset(
    {"proc", "sysfs", "debugfs", "tracefs", "securityfs", "configfs", "cgroup", "cgroup2"}
)
_SYSTEM_PASSWORDS = [Path("/etc", name) for name in ("shadow", "shadow-", "gshadow", "gshadow-")]


class Excluded(OSError):
    """It is never crawled."""


def mounted_types() -> dict[int, str]:
    """The type of the file system on each device."""
    types = {}
    with open("/proc/self/mountinfo", "rb") as mounts:
        for line in mounts:
            fields = line.split(b" ")
            device = os.makedev(*map(int, fields[2].split(b":")))
            types[device] = os.fsdecode(fields[fields.index(b"-", 6) + 1])
    return types


class Policy:
    """What may be opened, and whose word counts on permissions."""

    def __init__(self, never: Iterable[Path], has_readers: bool) -> None:
        self._has_readers = has_readers
        self._types: dict[int, str] = {}
        self.banned_paths = {parts_of(os.path.realpath(p)) for p in (*never, *_SYSTEM_PASSWORDS)}
        # Hard links and bind mounts give them other paths.
        self.banned_inodes: dict[int, set[int]] = {}
        for parts in self.banned_paths:
            with suppress(OSError):
                status = os.stat(path_of(parts))
                self.banned_inodes.setdefault(status.st_ino, set()).add(status.st_dev)

    def bans(self, parts: Parts, status: os.stat_result) -> bool:
        return parts in self.banned_paths or status.st_dev in self.banned_inodes.get(
            status.st_ino, ()
        )

    def access(self, right: int, parts: Parts, opened: int | str, status: os.stat_result) -> Access:
        """Who has `right` on the opened file. Raises OSError if it must not be crawled."""
        kind = self._type(status.st_dev)
        if self.bans(parts, status):
            raise Excluded(errno.EPERM, BANNED)
        if kind in _KERNEL_VIEWS:
            raise Excluded(errno.EPERM, f"a {kind} file system holds no documents")
        if kind == "unknown" or kind.startswith(_OPAQUE):
            if self._has_readers:
                return NOBODY
            raise PermissionError(
                errno.EPERM,
                f"it is on a file system ({kind}) whose modes can hide the real permissions; "
                "say who may read it with the source's `readers` setting",
            )
        try:
            acl = os.getxattr(opened, posix.ACL_ATTRIBUTE)
        except OSError as error:
            if error.errno not in (errno.ENODATA, errno.ENOTSUP):
                raise
            acl = b""
        return posix.access_of(
            right, stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, acl
        )

    def is_mounted(self, device: int) -> bool:
        return self._type(device) != "local"

    def _type(self, device: int) -> str:
        if device not in self._types:
            try:
                # A device that is not listed is a subvolume or a layer of a local file system.
                self._types |= {device: "local"} | mounted_types()
            except OSError:
                self._types[device] = "unknown"
        return self._types[device]


class Level(NamedTuple):
    descriptor: int
    access: Access
    """Who may pass through it and all above it."""
    listable: bool
    device: int
    mounted: bool


class Descent:
    """A position in the tree, with the folders above it held open."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._parts: Parts = ()
        self._levels: list[Level] = []  # one more than _parts, for /
        self._closed = 0  # the levels before this one have given up their descriptors

    @property
    def reach(self) -> Access | None:
        """The access of the deepest folder that the last move could open."""
        return self._levels[-1].access if self._levels else None

    def move(self, parts: Parts) -> Level:
        """Open the folder at `parts`. Raises OSError at the first step that fails."""
        shared = min(len(parts), len(self._parts))
        while parts[:shared] != self._parts[:shared]:
            shared -= 1
        if shared < self._closed:
            self.close()
            shared = 0
        while len(self._levels) > shared + 1:
            os.close(self._levels.pop().descriptor)
        self._parts = parts[:shared]
        if not self._levels:
            self._enter("/", ())
        for depth in range(shared, len(parts)):
            self._enter(parts[depth], parts[: depth + 1])
        return self._levels[-1]

    def close(self) -> None:
        for level in self._levels[self._closed :]:
            os.close(level.descriptor)
        self._parts, self._levels, self._closed = (), [], 0

    def _enter(self, name: str, parts: Parts) -> None:
        above = self._levels[-1] if self._levels else None
        parent = above.descriptor if above else None
        opened: int | str
        try:
            opened = descriptor = os.open(name, os.O_RDONLY | _FOLDER, dir_fd=parent)
        except PermissionError:
            if sys.platform != "linux":
                raise
            # The crawler may be let through a folder that it may not list.
            descriptor = os.open(name, os.O_PATH | _FOLDER, dir_fd=parent)
            opened = f"/proc/self/fd/{descriptor}"
        try:
            status = os.fstat(descriptor)
            access = self._policy.access(posix.SEARCH, parts, opened, status)
        except OSError:
            os.close(descriptor)
            raise
        access = _both(above.access, access) if above else access
        device = status.st_dev
        mounted = bool(above and above.device != device and self._policy.is_mounted(device))
        self._levels.append(Level(descriptor, access, opened == descriptor, device, mounted))
        self._parts = parts
        if len(self._levels) - self._closed > OPEN_FOLDERS:
            os.close(self._levels[self._closed].descriptor)
            self._closed += 1


_both = lru_cache(maxsize=4096)(Access.__and__)


def parts_of(path: str) -> Parts:
    return tuple(filter(None, path.split("/")))


def path_of(parts: Parts) -> str:
    return "/" + "/".join(parts)
