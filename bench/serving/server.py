"""`stook serve` on the passages, with its own copy of the index."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

import stook
from bench.engines import stook as engine
from bench.files import BenchError, progress
from bench.workload import Workload
from bench.workload.permissions import NO_USER
from stook_server.home import Home
from stook_server.identity import Accounts

CATALOGS = {NO_USER: "open", "u200": "trimmed"}
"""By user. No token passes permissions unchecked, so one catalog lets anyone read everything."""


class Server(NamedTuple):
    port: int
    rpc_port: int
    tokens: dict[str, str]
    pid: int
    ready_seconds: float
    """From the start of the process to its first answer."""

    def worker_megabytes(self) -> float:
        """The most that a process of the server has in memory, apart from mapped files."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in children)
        kilobytes = (re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status) for status in statuses)
        return max(sum(map(int, parts)) for parts in kilobytes) * 1024 / 1e6


def prepared_home(workload: Workload, rebuild: bool) -> Home:
    home = Home.open(str(workload.data / "served"))
    for user, name in CATALOGS.items():
        path = home.catalogs / name
        with suppress(stook.Error):
            if not rebuild and stook.Catalog.open(path).marks == _marks(workload):
                continue
        progress(f"Building stook's {name} catalog")
        shutil.rmtree(path, ignore_errors=True)
        _build(workload, path, trimmed=user != NO_USER)
    return home


def _marks(workload: Workload) -> dict[str, str]:
    return {"corpus": str(workload.corpus_file.stat().st_mtime_ns)}


def _build(workload: Workload, path: Path, trimmed: bool) -> None:
    catalog = stook.Catalog.create(path, language="none")
    with catalog.writer() as writer:
        for passage, readers in engine.with_access(workload):
            access = readers if trimmed else None
            writer.add(stook.Document(passage.url, body=passage.body, access=access))
    catalog.compact()
    with catalog.writer() as writer:
        writer.commit(marks=_marks(workload))


def _groups(workload: Workload, user: str) -> list[str]:
    held = () if user == NO_USER else engine.viewer_for(workload, user).principals
    return sorted(name for name in held if name.startswith("group:"))


@contextmanager
def running(home: Home, workload: Workload) -> Iterator[Server]:
    known = Accounts(home).tokens
    for token in known.all():
        known.revoke(token.name)
    tokens = {
        user: known.create(user, who=_groups(workload, user), catalogs=[name])
        for user, name in CATALOGS.items()
    }
    options = ["--home", home.path, "serve", "--json", "--port", "0", "--rpc-port", "0"]
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "stook_server", *options], stdout=subprocess.PIPE
    ) as process:
        try:
            if not (line := process.stdout.readline()):
                raise BenchError("stook serve did not start")
            ready = msgspec.json.decode(line)
            with stook.connect(ready["rpc"], token=tokens["u200"]) as client:
                client.search("search")
            ports = urlsplit(ready["http"]).port, urlsplit(ready["rpc"]).port
            yield Server(*ports, tokens, process.pid, time.perf_counter() - start)
        finally:
            process.terminate()
