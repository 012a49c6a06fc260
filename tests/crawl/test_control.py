"""Second starts, suspending, resuming, cancelling, the brake, and notified addresses."""

import os
import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import stook
from crawl.rig import counts, in_child
from stook import crawl
from stook.crawl import BusyError, Progress, Rules, SuspendedError, folders, indexer
from stook.crawl.store import Store


@pytest.fixture(autouse=True)
def no_worker_processes(monkeypatch):
    monkeypatch.setattr(indexer, "WorkerPool", lambda workers, **limits: ThreadPoolExecutor(1))


def fill(rig, count, folder=""):
    return [rig.write(f"{folder}{number}.txt", f"rook {number}") for number in range(count)]


def history(rig):
    return [(run.kind, run.state) for run in reversed(crawl.history("main", rig.state))]


@pytest.fixture
def stalled(rig, monkeypatch):
    """Starts a crawl of 30 files that reads 10, and then waits until it is stopped."""
    import asyncio

    from stook.sources.local import LocalSource

    fill(rig, 30)
    fetch, waiting, fetches = LocalSource.fetch, threading.Event(), []
    monkeypatch.setattr(folders, "BATCH_FILES", 10)

    async def slow_fetch(self, urls, limit):
        if threading.current_thread().name.startswith("stalled"):
            fetches.append(urls)
            if len(fetches) > 1:
                await asyncio.sleep(30)
        return await fetch(self, urls, limit)

    def listener(event):
        if isinstance(event, Progress) and event.done == 10:
            waiting.set()

    def start(**options):
        monkeypatch.setattr(LocalSource, "fetch", slow_fetch)
        running = thread.submit(rig.crawl, listener=listener, **options)
        assert waiting.wait(20)
        return running

    with ThreadPoolExecutor(1, "stalled") as thread:
        yield start
        crawl.cancel("main", "docs", rig.state)


def test_a_second_start_is_refused_unless_it_is_full_and_the_first_is_not(rig, stalled):
    first = stalled()
    with pytest.raises(BusyError, match=rf"already \(incremental, process {os.getpid()}, since"):
        rig.crawl()
    assert counts(rig.crawl(full=True)) == {"added": 20, "updated": 10}
    assert counts(first.result()) == {"added": 10, "unfinished": 20}
    assert "replaced by a full crawl" in first.result().stopped[0]
    assert history(rig) == [("incremental", "cancelled"), ("full", "complete")]


def test_a_full_crawl_is_not_replaced(rig, stalled):
    stalled(full=True)
    with pytest.raises(BusyError, match="full"):
        rig.crawl(full=True)


def test_documents_are_searchable_during_a_crawl(rig, stalled):
    stalled(settings={"commit_seconds": 0.01})
    deadline = time.monotonic() + 20
    while len(rig.find("rook")) < 10 and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(rig.find("rook")) == 10
    assert crawl.status("main", rig.state)["docs"].last.state == "running"


def test_a_suspended_full_crawl_resumes_where_it_was(rig, stalled):
    rig.crawl()
    running = stalled(full=True)
    crawl.suspend("main", "docs", rig.state)
    assert counts(running.result()) == {"updated": 10, "unfinished": 20}
    with pytest.raises(SuspendedError):
        rig.crawl()
    assert crawl.resume("main", "docs", rig.state).state == "suspended"
    assert counts(rig.crawl()) == {"unchanged": 10, "updated": 20}
    assert history(rig) == [("incremental", "complete"), ("full", "complete")]


def test_a_cancelled_full_crawl_does_not(rig, stalled):
    rig.crawl()
    stalled(full=True)
    assert crawl.cancel("main", "docs", rig.state)
    assert not crawl.cancel("main", "docs", rig.state)
    assert counts(rig.crawl()) == {"unchanged": 30}
    assert history(rig)[1:] == [("full", "cancelled"), ("incremental", "complete")]


def test_a_full_crawl_resumes_after_a_crash(rig):
    fill(rig, 30)
    rig.crawl()

    def work():
        put, calls = Store.put, iter(range(30))
        Store.put = lambda *arguments: os._exit(9) if next(calls) == 15 else put(*arguments)
        rig.crawl(full=True, settings={"commit_documents": 10})

    assert in_child(work)[0] == 9
    assert history(rig)[-1] == ("full", "interrupted")
    assert counts(rig.crawl()) == {"unchanged": 10, "updated": 20}


def test_forgetting_stops_the_crawl_first(rig, stalled):
    running = stalled()
    assert crawl.forget(rig.catalog, "docs", rig.state) == 10
    assert (running.result().stopped != [], rig.find("rook"), history(rig)) == (True, [], [])


def test_a_running_wider_source_gives_way_to_a_nearer_one(rig, stalled):
    private = rig.write("board/plan.txt", "buyout")
    rig.crawl()
    running = stalled(full=True)
    rig.crawl(private.parent, name="board", settings={"readers": ("group:board",)})
    assert running.result().stopped
    assert (rig.find("buyout", "uid:5001"), len(rig.find("buyout", "group:board"))) == ([], 1)
    assert counts(rig.crawl()) == {"unchanged": 10, "updated": 20, "skipped": 1}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to get its priority back")
def test_cores_and_priority(rig):
    seen, before = set(), (os.sched_getaffinity(0), os.nice(0))
    rig.crawl(
        settings={"cores": 1, "priority": "idle"},
        listener=lambda _: seen.add((len(os.sched_getaffinity(0)), os.nice(0))),
    )
    assert (seen, (os.sched_getaffinity(0), os.nice(0))) == ({(1, 19)}, before)


@pytest.mark.parametrize(("removed", "held"), [(9, 0), (15, 0), (16, 16), (29, 29)])
def test_the_brake_holds_a_crawl_that_would_delete_most(rig, removed, held):
    paths = fill(rig, 30)
    rig.crawl()
    for path in paths[:removed]:
        path.unlink()
    tally = rig.crawl()
    assert (tally.held, tally.deleted, tally.failed) == (held, removed - held, held > 0)
    fill(rig, 100, "new/")
    assert rig.crawl().held == held == crawl.status("main", rig.state)["docs"].held
    assert rig.outcome("0.txt").outcome == ("held" if held else "deleted")
    assert rig.crawl(confirm_deletions=True).deleted == held
    assert len(rig.find("rook")) == 130 - removed


def test_a_loss_of_permission_is_never_held(rig):
    rig.write("hr/kept.txt", "rook")
    fill(rig, 30, "hr/pay/")
    rig.crawl()
    shutil.rmtree(rig.root / "hr/pay")
    (rig.root / "hr").chmod(0o700)
    assert rig.crawl().held == 30
    assert (len(rig.find("rook")), rig.find("rook", "uid:5001")) == (31, [])


def test_files_that_moved_are_not_held(rig):
    fill(rig, 30, "open/")
    rig.crawl()
    (rig.root / "open").rename(rig.root / "closed").chmod(0o700)
    assert counts(rig.crawl()) == {"added": 30, "deleted": 30}
    assert rig.find("rook", "uid:5001") == []


def test_a_notified_crawl_looks_at_nothing_else(rig, reads):
    changed, gone, unnoticed, _ = fill(rig, 4)
    rig.crawl()
    reads.take()
    changed.write_text("heron")
    gone.unlink()
    unnoticed.unlink()
    rig.write("unnoticed.txt", "heron")
    outside = rig.base / "outside.txt"
    outside.write_text("heron")
    (rig.root / "link").symlink_to(rig.base)
    urls = [path.as_uri() for path in (changed, gone, outside, rig.root / "link/outside.txt")]
    urls.append(rig.root.as_uri() + "/../outside.txt")
    assert counts(rig.crawl(only=urls)) == {"updated": 1, "deleted": 1}
    assert (rig.find("heron"), rig.find("rook")) == (["0.txt"], ["2.txt", "3.txt"])
    assert counts(rig.crawl()) == {"added": 1, "deleted": 1, "unchanged": 2}


def test_a_notification_deletes_nothing_of_a_missing_start(rig):
    [path] = fill(rig, 1)
    rig.crawl()
    rig.root.rename(rig.base / "away")
    assert rig.crawl(only=[path.as_uri()]).failed
    assert rig.find("rook") == ["0.txt"]
    (rig.base / "away").rename(rig.root)
    assert (rig.crawl(only=[path.as_uri()]).failed, rig.log()) == (False, [])


@pytest.mark.parametrize("seed", range(4))
def test_notifications_keep_a_catalog_as_a_whole_crawl_would(rig, seed):
    chance = random.Random(seed)
    settings = {"rules": Rules(exclude_folders=("c",), max_size=5), "brake_percent": 100}
    rig.write("anchor", "rook")
    rig.crawl(settings=settings)
    for _ in range(8):
        touched = []
        for _ in range(4):
            path = rig.root.joinpath(*chance.choices("abc", k=chance.randint(1, 3)))
            touched += [path, *(p for p in path.parents if p.is_file())]
            for old in touched[-2:]:
                if old.is_file():
                    old.unlink()
            if path.is_dir() and chance.random() < 0.5:
                path.chmod(chance.choice([0o700, 0o755]))
                continue
            shutil.rmtree(path, ignore_errors=True)
            if chance.random() < 0.8:
                rig.write(str(path.relative_to(rig.root)), "rook" + " " * chance.randrange(3))
        counts(rig.crawl(settings=settings, only=[path.as_uri() for path in touched]))
        before = set(stook.Catalog.open(rig.catalog.path).listings())
        assert counts(rig.crawl(settings=settings)).keys() <= {"unchanged", "excluded"}
        assert set(stook.Catalog.open(rig.catalog.path).listings()) == before
