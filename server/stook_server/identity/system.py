"""The ids of this machine's users."""

import os
import pwd
import time
from functools import lru_cache

from stook.errors import UsageError

FRESH_SECONDS = 30


def uid_of(name: str) -> int:
    try:
        return pwd.getpwnam(name).pw_uid
    except (KeyError, ValueError):
        raise UsageError(f"this machine has no user named {name!r}") from None


def ids_of(name: str, uid: int) -> tuple[str, ...]:
    """None if the user is gone, or if the name now belongs to another uid."""
    return _ids_of(name, uid, time.monotonic() // FRESH_SECONDS)


@lru_cache(maxsize=4096)
def _ids_of(name: str, uid: int, _period: float) -> tuple[str, ...]:
    try:
        entry = pwd.getpwnam(name)
    except KeyError:
        return ()
    if entry.pw_uid != uid:
        return ()
    return f"uid:{uid}", *(f"gid:{gid}" for gid in os.getgrouplist(name, entry.pw_gid))
