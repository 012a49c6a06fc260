"""A crash, a full disk or a lost file repeats work, and neither loses nor orphans a document."""

import itertools
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import stook
from crawl.rig import counts, in_child, small_disk
from stook.crawl import BusyError, CrawlError, Progress, indexer, status
from stook.crawl.ledger import Ledger


def assert_in_step(rig):
    """The catalog is as a first crawl would make it, and the ledger knows."""
    files = {path.as_uri(): path for path in rig.root.rglob("*.txt")}
    rig.catalog = stook.Catalog.open(rig.catalog.path)
    assert sorted(listing.url for listing in rig.catalog.listings()) == sorted(files)
    for url, path in files.items():
        assert rig.catalog.document(url).body.strip() == path.read_text()
    public = [path for path in files.values() if path.stat().st_mode & 4]
    assert rig.catalog.count("wren", viewer=stook.Viewer(["uid:5001"])) == len(public)
    assert counts(rig.crawl()) == {"unchanged": len(files)}


def shuffle_files(rig, chance):
    """Few names and texts, so that a file often goes back to what a lost commit had."""
    for _ in range(8):
        name = f"{chance.choice('ab')}/{chance.randrange(5)}.txt"
        if chance.random() < 0.3:
            (rig.root / name).unlink(missing_ok=True)
        else:
            path = rig.write(name, f"wren {chance.randrange(2)}", chance.choice([0o600, 0o644]))
            os.utime(path, (0, 0))


def crawl_killed_at(rig, step):
    """Die before or after one of the ledger's writes; the catalog commits between two of them."""
    steps = itertools.count()

    def maybe_die():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def mortal(method):
        def call(*arguments):
            maybe_die()
            result = method(*arguments)
            maybe_die()
            return result

        return call

    def work():
        for name in ("claim", "intend", "settle", "restart", "outdate"):
            setattr(Ledger, name, mortal(getattr(Ledger, name)))
        rig.catalog = stook.Catalog.open(rig.catalog.path)
        rig.crawl(settings={"commit_documents": 3})

    return in_child(work)[0]


def test_kills_at_every_step_of_a_commit(rig, monkeypatch):
    monkeypatch.setattr(indexer, "WorkerPool", lambda workers, **limits: ThreadPoolExecutor(1))
    chance = random.Random(37)
    rig.write("anchor.txt", "wren")
    killed = 0
    for step in [*range(16), *(chance.randrange(12) for _ in range(16))]:
        shuffle_files(rig, chance)
        code = crawl_killed_at(rig, step)
        assert code in (0, -signal.SIGKILL)
        killed += code != 0
        if chance.random() < 0.5:
            shuffle_files(rig, chance)
            rig.crawl()
            assert_in_step(rig)
    rig.crawl()
    assert_in_step(rig)
    assert killed > 16


def test_a_kill_after_the_catalogs_commit_repeats_nothing(rig, reads):
    rig.write("a.txt", "wren")

    def work():
        settle = Ledger.settle
        Ledger.settle = lambda self, name, mark: os._exit(9) if mark else settle(self, name, mark)
        rig.crawl()

    assert in_child(work)[0] == 9
    assert counts(rig.crawl()) == {"unchanged": 1}
    assert reads.take() == ([], [])


def test_a_crawl_right_after_another_processs(rig, monkeypatch):
    monkeypatch.setattr(indexer, "WorkerPool", lambda workers, **limits: ThreadPoolExecutor(1))
    path = rig.write("a.txt", "wren")
    assert rig.find("wren") == []
    assert in_child(rig.crawl)[0] == 0
    path.chmod(0o600)
    assert counts(rig.crawl()) == {"updated": 1}
    assert_in_step(rig)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_f37_a_crawl_that_is_stopped_halfway(rig, stop):
    for number in range(2000):
        rig.write(f"{number % 20}/{number}.txt", f"wren {number}")
    script = f"""
import os, pathlib, stook, stook.crawl as c
from stook.crawl.store import Store
put = Store.put
def mortal(self, url, row, calls=iter(range(2000))):
    put(self, url, row)
    if next(calls) == 1000:
        os.kill(os.getpid(), {int(stop)})
Store.put = mortal
source = c.SourceSettings(name="docs", start=({str(rig.root)!r},), commit_documents=300)
c.crawl(stook.Catalog.open({str(rig.catalog.path)!r}), source, pathlib.Path({str(rig.state)!r}))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == -stop
    rig.catalog = stook.Catalog.open(rig.catalog.path)
    saved = len(rig.find("wren"))
    assert saved == 900 if stop == signal.SIGKILL else 1000 < saved < 2000
    source = status("main", rig.state)["docs"]
    assert (source.running, source.last.state) == (False, "interrupted")
    assert counts(rig.crawl()) == {"added": 2000 - saved, "unchanged": saved}
    assert_in_step(rig)


@pytest.mark.parametrize("full", ["main", "state"])
def test_f38_a_full_disk(rig, full):
    disk = rig.base / full
    shutil.rmtree(disk, ignore_errors=True)
    with small_disk(disk):
        if full == "main":
            rig.catalog = stook.Catalog.create(disk / "main")
        for number in range(200):
            rig.write(f"{number}.txt", f"wren {number}")
            if number == 99:
                rig.crawl()
        with pytest.raises(OSError, match="No space"):
            (disk / "ballast").write_bytes(bytes(4 << 20))
        with pytest.raises(stook.Error, match=str(disk)):
            rig.crawl()
        assert len(rig.find("wren")) == 100
        (disk / "ballast").unlink()
        assert counts(rig.crawl()) == {"added": 100, "unchanged": 100}
        assert_in_step(rig)


@pytest.mark.parametrize("loss", ["catalog", "ledger", "old catalog", "old ledger"])
def test_catalog_and_ledger_that_do_not_belong_together(rig, loss):
    for name in ("kept", "edited", "removed"):
        rig.write(f"{name}.txt", "wren")
    rig.crawl()
    lost = rig.state if "ledger" in loss else rig.base / "main"
    shutil.copytree(lost, rig.base / "backup")
    rig.write("edited.txt", "wren again")
    rig.write("brief.txt", "wren")
    (rig.root / "removed.txt").unlink()
    rig.crawl()
    (rig.root / "brief.txt").unlink()
    shutil.rmtree(lost)
    if "old" in loss:
        shutil.copytree(rig.base / "backup", lost)
    rig.catalog = (stook.Catalog.create if loss == "catalog" else stook.Catalog.open)(
        rig.base / "main"
    )
    assert not rig.crawl().failed
    assert_in_step(rig)


def test_a_source_owns_nothing_in_a_recreated_catalog(rig):
    rig.write("a.txt", "wren")
    rig.crawl(name="former")
    shutil.rmtree(rig.base / "main")
    rig.catalog = stook.Catalog.create(rig.base / "main")
    assert counts(rig.crawl()) == {"added": 1}


def test_ownership_outlives_the_ledger(rig):
    rig.write("a.txt", "wren")
    rig.crawl(name="first")
    shutil.rmtree(rig.state)
    assert counts(rig.crawl()) == {"skipped": 1}


def test_a_document_that_a_program_deleted_comes_back(rig):
    path = rig.write("a.txt", "wren")
    rig.crawl()
    with rig.catalog.writer() as writer:
        writer.delete(path.as_uri())
    path.chmod(0o600)
    rig.crawl()
    rig.crawl()
    assert_in_step(rig)


def test_a_damaged_or_newer_ledger_is_named(rig):
    rig.crawl()
    ledger = rig.state / "main.ledger"
    with closing(sqlite3.connect(ledger)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(CrawlError, match=r"main\.ledger has version 99"):
        rig.crawl()
    ledger.write_bytes(b"scribble" * 1000)
    with pytest.raises(CrawlError, match=r"main\.ledger is damaged"):
        rig.crawl()


def test_never_two_crawls_of_a_source_at_once(rig):
    rig.write("a.txt", "wren")
    second = []

    def listener(event):
        if isinstance(event, Progress) and not second:
            with ThreadPoolExecutor(1) as other:
                second.append(other.submit(rig.crawl).exception())

    assert counts(rig.crawl(listener=listener)) == {"added": 1}
    assert isinstance(second[0], BusyError)


def test_overlapping_sources_crawled_at_once_share_the_files_out(rig):
    for number in range(600):
        rig.write(f"{number}.txt", "wren")
    together = threading.Barrier(2)

    def run(name):
        together.wait()
        return rig.crawl(name=name)

    with ThreadPoolExecutor(2) as threads:
        one, two = threads.map(run, ["one", "two"])
    assert (one.added + two.added, one.skipped + two.skipped) == (600, 600)
    assert len(list(rig.catalog.listings("one"))) == one.added
