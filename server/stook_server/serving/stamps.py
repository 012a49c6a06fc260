"""Noticing that a file has changed."""

import os


def stamp_of(path: str | os.PathLike[str]) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_ctime_ns, found.st_size
