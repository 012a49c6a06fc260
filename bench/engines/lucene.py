"""Lucene, in a JVM that holds its own clock and answers a line of JSON with a line of JSON."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import msgspec

from bench.engines.jvm import java_command
from bench.engines.model import Mode, Task
from bench.files import BenchError
from bench.workload import Workload
from bench.workload.permissions import NO_USER
from bench.workload.queries import Op

WARM_UP_SECONDS = 20
# A larger heap builds no faster, and would make Lucene look hungrier than it is.
BUILD_HEAP = ["-Xmx400m", "-Xmn48m"]
SEARCH_HEAP = ["-Xms1g", "-Xmx1g"]


class Answer(msgspec.Struct):
    found: list[int]
    times: list[int]


def version(workload: Workload) -> str:
    command = [*java_command(workload.data), "Versions"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode or "Java vector incubator API enabled" not in answer.stderr:
        raise BenchError(
            f"Lucene cannot use the vector API of {command[0]}. Set JAVA_HOME to JDK 21 to 25.\n"
            + answer.stderr
        )
    return answer.stdout.strip()


def build_command(workload: Workload, index: Path) -> list[str | Path]:
    return [*java_command(workload.data), *BUILD_HEAP, "Build", workload.corpus_file, index]


def text_size(index: Path) -> int:
    return 0


class Session:
    """Search.java says what the parts of a way mean."""

    main_class = "Search"

    def __init__(self, jvm: subprocess.Popen[bytes], user: str) -> None:
        self._jvm = jvm
        self._user = user

    def ways(self, op: Op, mode: Mode) -> list[str]:
        choices = [["all"] if self._user == NO_USER else ["live-docs", "clause", "cached-clause"]]
        if mode == "top10_count":
            choices.append(["one-pass", "two-pass"])
        if op == "prefix":
            choices.append(["blended", "bitset"])
        return ["/".join(parts) for parts in product(*choices)]

    def found(self, task: Task) -> list[int]:
        return self._ask(task).found

    def times(self, task: Task) -> list[int]:
        return self._ask(task).times

    def send(self, message: object) -> None:
        self._jvm.stdin.write(msgspec.json.encode(message) + b"\n")
        self._jvm.stdin.flush()

    def _ask(self, task: Task) -> Answer:
        self.send(task._asdict())
        if not (line := self._jvm.stdout.readline()):
            raise BenchError("Lucene's JVM ended without an answer")
        return msgspec.json.decode(line, type=Answer)


@contextmanager
def session(
    workload: Workload, index: Path, user: str, kind: type[Session] = Session
) -> Iterator[Session]:
    command = [*java_command(workload.data), *SEARCH_HEAP, kind.main_class, index]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as jvm:
        opened = kind(jvm, user)
        opened.send([] if user == NO_USER else workload.permissions.visible_runs(user))
        yield opened
