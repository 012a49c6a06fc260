"""stook, timed through its public API: query text in, parsing on the clock."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import stook
import stook.index.writing.writer  # loaded before the clock starts, as the peers are
from bench import building
from bench.engines.model import TOP, Call, Mode, PythonSession, Task
from bench.workload import Workload
from bench.workload.corpus import Passage
from bench.workload.permissions import NO_USER, Folder
from bench.workload.queries import Op
from stook.index.files import File
from stook.index.segment import SUFFIX

WARM_UP_SECONDS = 0


def version(workload: Workload) -> str:
    return metadata.version("stook")


def build_command(workload: Workload, index: Path) -> list[str | Path]:
    return building.python_command(__name__, workload, index)


def build(workload: Workload, index: Path) -> None:
    catalog = stook.Catalog.create(index, language="none")
    with catalog.writer(threads=1) as writer:
        for passage, access in with_access(workload):
            writer.add(stook.Document(passage.url, body=passage.body, access=access))
    building.reached("indexed")
    catalog.compact()


def with_access(workload: Workload) -> Iterator[tuple[Passage, stook.Access]]:
    return workload.passages_with(_access)


def text_size(index: Path) -> int:
    return sum(File(path).sections["stored"][1] for path in index.rglob(f"*{SUFFIX}"))


def query_text(op: Op, terms: list[str]) -> str:
    words = (" OR " if op == "or" else " ").join(terms)
    return {"phrase": f'"{words}"', "prefix": f"{words}*"}.get(op, words)


class Session(PythonSession):
    def __init__(self, catalog: stook.Catalog, viewer: stook.Viewer) -> None:
        self._catalog = catalog
        self._viewer = viewer

    def ways(self, op: Op, mode: Mode) -> list[str]:
        return ["default"]

    def call(self, task: Task) -> Call:
        catalog, viewer = self._catalog, self._viewer
        texts = [query_text(task.op, terms) for terms in task.queries]
        if task.mode == "count":
            return Call(lambda text: catalog.count(text, viewer=viewer), texts, int)
        count = task.mode == "top10_count"
        return Call(
            lambda text: catalog.search(text, viewer=viewer, limit=TOP, count=count),
            texts,
            lambda results: results.total if count else len(results.hits),
        )


@contextmanager
def session(workload: Workload, index: Path, user: str) -> Iterator[Session]:
    yield Session(stook.Catalog.open(index), viewer_for(workload, user))


def viewer_for(workload: Workload, user: str) -> stook.Viewer:
    if user == NO_USER:
        return stook.UNRESTRICTED
    return stook.Viewer(_principals(workload.permissions.users[user]))


def _access(folder: Folder) -> stook.Access:
    return stook.Access.of(allow=_principals(folder.allow), deny=_principals(folder.deny))


def _principals(groups: Iterable[int]) -> list[str]:
    return [f"group:g{group}" for group in groups]


if __name__ == "__main__":
    building.python_main(build)
