"""Runs the real command line: in this process for speed, or as a process of its own."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from stook_server.cli import main

PROGRAM = [sys.executable, "-m", "stook_server"]


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self) -> Any:
        return json.loads(self.out)


class Cli:
    def __init__(self, home: Path, capture: pytest.CaptureFixture[str]) -> None:
        self.home = home
        self.settings = home / "stook.toml"
        self._capture = capture

    def __call__(self, *arguments: object, status: int = 0) -> Run:
        run = Run(main([str(argument) for argument in arguments]), *self._capture.readouterr())
        assert run.status == status, run
        return run

    def json(self, *arguments: object, status: int = 0) -> Any:
        return self(*arguments, "--json", status=status).json

    def found(self, *arguments: object) -> list[str]:
        """The last segment of each hit's address, sorted."""
        hits = self.json("search", "--limit", 1000, *arguments)["hits"]
        return sorted(hit["url"].rpartition("/")[2] for hit in hits)

    def catalogs(self) -> list[str]:
        return [catalog["name"] for catalog in self.json("catalog", "list")]

    def sources(self) -> dict[str, list[str]]:
        return {source["name"]: source["start"] for source in self.json("source", "list")}

    def configure(self, text: str) -> None:
        self.home.mkdir(exist_ok=True)
        self.settings.write_bytes(text.encode())

    def jsonl(self, *lines: dict[str, Any] | str) -> Path:
        path = self.home.parent / "import.jsonl"
        path.write_text("".join(f"{n if isinstance(n, str) else json.dumps(n)}\n" for n in lines))
        return path

    def load(self, *lines: dict[str, Any], catalog: str = "main") -> None:
        self("import", self.jsonl(*lines), "--catalog", catalog, "--readers", "anyone")


def page(name: str, body: str = "", **fields: object) -> dict[str, Any]:
    return {"url": f"https://intranet.example/{name}", "body": body, **fields}


def folder(path: Path, files: dict[str, str | bytes]) -> Path:
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def spawn(*arguments: object, **options: Any) -> subprocess.Popen[bytes]:
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*PROGRAM, *map(str, arguments)], **pipes | options)


def at_terminal(*arguments: object, typed: str = "", **environment: str) -> str:
    """All that the command writes to a terminal."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "NO_COLOR": ""} | environment
    with spawn(*arguments, stdin=theirs, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        with suppress(OSError):  # the other end has closed
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()
