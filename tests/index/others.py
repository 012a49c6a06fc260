"""What the other processes in these tests do."""

import itertools
import json
import os
import random
import resource
import select
import shutil
import signal
import sys
from pathlib import Path

import stook
from index.rig import HR, IN_HR, STAFF, add, found, page

GROUP = 5


def told_to_stop():
    return bool(select.select([sys.stdin], [], [], 0)[0])


def add_page(path, name):
    add(stook.Catalog.open(path), page(name))


def restrict(path, name):
    with stook.Catalog.open(path).writer() as writer:
        writer.set_access(f"x:/{name}", HR)


def write_rounds(path, name, rounds):
    """Each round adds three pages, restricts and deletes two of the last, and replaces GROUP."""
    with stook.Catalog.open(path).writer() as writer:
        for turn in range(int(rounds)):
            for fate in ("kept", "closed", "gone"):
                writer.add(page(f"{name}/{turn}/{fate}"))
            writer.set_access(f"x:/{name}/{turn - 1}/closed", HR)
            writer.delete(f"x:/{name}/{turn - 1}/gone")
            for number in range(GROUP):
                writer.add(page(f"shared/{number}", "contested", title=f"{name} {turn}"))
            writer.commit(marks={name: str(turn)})


def keep_compacting(path):
    catalog = stook.Catalog.open(path)
    while not told_to_stop():
        catalog.compact()
        assert stook.check(path) == []


def keep_searching(path):
    """Prints how many different commits it saw."""
    lasting, seen = stook.Catalog.open(path), set()
    print(flush=True)
    while not told_to_stop():
        for catalog in (lasting, stook.Catalog.open(path)):
            titles = [hit.title for hit in catalog.search("contested").hits]
            assert titles == titles[:1] * GROUP
            seen.update(titles)
    print(len(seen))


def count_up(path):
    """Commits numbered states for ever, and prints each number once it is committed."""
    catalog = stook.Catalog.open(path)
    with catalog.writer() as writer:
        for turn in itertools.count(int(catalog.marks.get("turn", 0)) + 1):
            writer.add(page(turn))
            writer.add(page("latest", "latest", title=str(turn)))
            writer.commit(marks={"turn": str(turn)})
            print(turn, flush=True)
            if turn % 3 == 0:
                catalog.compact()


def change(catalog):
    with catalog.writer(threads=1) as writer:
        writer.add(page("new", "leave " + random.Random(0).randbytes(4000).hex(" ", 4)))
        writer.add(page("0", "leave, replaced"))
        writer.delete("x:/1")
        writer.set_access("x:/2", STAFF)
        writer.commit(marks={"changed": "yes"})


OPERATIONS = {
    "commit": change,
    "compact": stook.Catalog.compact,
    "set_language": lambda catalog: catalog.set_language("de"),
}
_STEPS = {"open", "os.mkdir", "os.rename", "os.remove", "os.rmdir"}


def interrupt_each_step(path, operation, how):
    """Prints a copy of the catalog for each file operation at which it was killed or failed."""
    OPERATIONS[operation](stook.Catalog.open(shutil.copytree(path, f"{path}-done")))
    copies = []
    for step in itertools.count():
        copy = shutil.copytree(path, f"{path}-{step}")
        if not (child := os.fork()):
            os._exit(_interrupt(stook.Catalog.open(copy), OPERATIONS[operation], step, how))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status == _UNDISTURBED:
            break
        assert status in (-signal.SIGKILL, _RETURNED, _REFUSED), (step, status)
        copies.append((copy, status == _RETURNED))
    print(json.dumps(copies))


_UNDISTURBED, _RETURNED, _REFUSED = 10, 11, 12


def _interrupt(catalog, operation, step, how):
    steps = itertools.count()

    def hook(event, _):
        if event in _STEPS and next(steps) == step:
            if how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(5, "Input/output error")

    sys.addaudithook(hook)
    try:
        operation(catalog)
    except stook.CatalogError:
        return _REFUSED
    return _RETURNED if next(steps) > step else _UNDISTURBED


def change_with_small_files(path):
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
    try:
        change(stook.Catalog.open(path))
    except stook.CatalogError as error:
        print(json.dumps(str(error)))


def search_with_few_descriptors(folder):
    resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))
    catalogs = [stook.Catalog.open(path) for path in Path(folder).iterdir()]
    for catalog in catalogs:
        add(catalog, page("second", access=HR))
    print(json.dumps(found(stook.Searcher(catalogs), viewer=IN_HR)))
