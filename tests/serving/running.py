"""A real `stook serve` on free loopback ports, and a home for it."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import stook
from stook_server.home import Home
from stook_server.identity import Accounts

PROGRAM = [sys.executable, "-m", "stook_server"]
PATIENCE = 20


def document(name: str, body: str, *allow: str, **fields: Any) -> stook.Document:
    access = stook.Access.of(allow=allow or ["anyone"])
    return stook.Document(f"https://intranet.example/{name}", body=body, access=access, **fields)


def fill(home: Home, catalog: str, *documents: stook.Document) -> None:
    path = home.catalogs / catalog
    opened = stook.Catalog.open(path) if path.exists() else stook.Catalog.create(path, "en")
    with opened.writer() as writer:
        for each in documents:
            writer.add(each)


def office(path: Path, settings: str = "") -> Home:
    """A home in which everyone, the staff and HR each have a document about leave."""
    home = Home.open(str(path))
    home.settings_file.write_text(settings)
    fill(
        home,
        "main",
        document("public", "Annual leave is 25 days.", title="Leave"),
        document("staff", "Ask your manager for leave.", "group:staff"),
    )
    fill(home, "hr", document("pay", "Unpaid leave and salaries.", "group:hr"))
    return home


def names(results: Any) -> list[str]:
    return sorted(hit.url.rpartition("/")[2] for hit in results.hits)


def eventually(condition: Callable[[], Any]) -> Any:
    end = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < end, "it never came true"
        time.sleep(0.02)
    return value


class Server:
    def __init__(self, home: Home, process: subprocess.Popen[bytes], log: Path) -> None:
        self.home = home
        self.process = process
        self.accounts = Accounts(home)
        self.log = log
        line = process.stdout.readline()
        assert line, log.read_text()
        ready = json.loads(line)
        self.http, self.rpc, self.socket = ready["http"], ready["rpc"], ready["socket"]
        self.link = ready["link"]
        self.port, self.rpc_port = urlsplit(self.http).port, urlsplit(self.rpc).port

    def token(self, *scopes: str, who: tuple[str, ...] = (), catalogs: tuple[str, ...] = ()) -> str:
        return self.accounts.tokens.create(os.urandom(6).hex(), scopes, who, catalogs)

    def children(self) -> list[int]:
        pid = self.process.pid
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))

    def get(self, path: str, token: str | None = None) -> tuple[int, str]:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            headers = {"authorization": f"Bearer {token}"} if token else {}
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def stop(self, how: int = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)


@contextmanager
def serving(home: Home, *options: object, workers: int = 1) -> Iterator[Server]:
    arguments = ["--home", home.path, "serve", "--json", "--port", 0, "--rpc-port", 0]
    command = [*PROGRAM, *map(str, [*arguments, "--workers", workers, *options])]
    log = home.path / "test.log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        try:
            yield Server(home, process, log)
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text(), log.read_text()
