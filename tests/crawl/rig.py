"""A folder, a catalog and a ledger, wired together for tests of the crawler."""

import os
import pickle
import subprocess
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pytest

import stook
from stook.crawl import LogFilter, Record, SourceSettings, Tally, crawl, last_outcome, log

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as other users")


class Rig:
    def __init__(self, base: Path) -> None:
        self.base = base
        self.root = base / "docs"
        self.root.mkdir(0o755)
        self.state = base / "state"
        self.catalog = stook.Catalog.create(base / "main", language="en")

    def write(self, name: str, content: str | bytes = "", mode: int = 0o644) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        return path

    def crawl(self, *start: Path, name: str = "docs", settings=None, **options) -> Tally:
        time.sleep(0.03)  # lets the file system's clock tick, so that stamps can be trusted
        starts = tuple(map(str, start or [self.root]))
        source = SourceSettings(name=name, start=starts, **{"workers": 1} | (settings or {}))
        return crawl(self.catalog, source, self.state, **options)

    def find(self, query: str, *principals: str) -> list[str]:
        """The names of the hits, from the root, for a viewer or else for the owner."""
        viewer = stook.Viewer(principals) if principals else stook.UNRESTRICTED
        hits = self.catalog.search(query, viewer=viewer, limit=10_000).hits
        return sorted(unquote(hit.url.removeprefix(self.root.as_uri() + "/")) for hit in hits)

    def outcome(self, name: str) -> Record | None:
        return last_outcome("main", self.state, (self.root / name).as_uri())

    def log(self, **filters) -> list[Record]:
        return list(log("main", self.state, LogFilter(**filters)))


@contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    """Mounts 4 MB on `folder`."""
    folder.mkdir(exist_ok=True)
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=4m,mode=755", "small", folder]
    ).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def counts(tally: Tally) -> dict[str, int]:
    """Those that are not zero."""
    assert tally.found == tally.done + tally.unfinished
    values = {name: getattr(tally, name) for name in tally.__struct_fields__}
    return {k: v for k, v in values.items() if v and k not in ("failures", "stopped", "found")}


def in_child(work: Callable[[], object]) -> tuple[int, object]:
    """Run `work` in a fork. Returns its exit code and, if that is 0, its result."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writer, "wb") as pipe:
                pickle.dump(work(), pipe)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        result = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return code, None if code else pickle.loads(result)


def as_user(uid: int, groups: Iterable[int], work: Callable[[], object]):
    def dropped() -> object:
        primary, *others = groups
        os.setgroups(others)
        os.setresgid(primary, primary, primary)
        os.setresuid(uid, uid, uid)
        return work()

    code, result = in_child(dropped)
    assert code == 0
    return result
