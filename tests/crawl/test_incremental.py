"""A second crawl finds every change and reads nothing else."""

import os
import shutil

import pytest

from crawl.rig import counts, small_disk
from stook.crawl import forget, status
from stook.sources import local


def test_only_what_changed_is_read(rig, reads):
    for name in ("same", "edited", "moved", "removed", "sub/kept", "old/inside"):
        rig.write(f"{name}.txt", "before")
    rig.crawl()
    reads.take()
    generation = rig.catalog.status().generation
    assert counts(rig.crawl()) == {"unchanged": 6}
    assert reads.take() == ([], [])
    assert rig.catalog.status().generation == generation

    rig.write("edited.txt", "after")
    rig.write("new.txt", "after")
    (rig.root / "moved.txt").rename(rig.root / "sub/there.txt")
    (rig.root / "removed.txt").unlink()
    shutil.rmtree(rig.root / "old")
    assert counts(rig.crawl()) == {"added": 2, "updated": 1, "unchanged": 2, "deleted": 3}
    assert reads.take() == (["edited.txt", "new.txt", "there.txt"],) * 2
    assert rig.find("before") == ["same.txt", "sub/kept.txt", "sub/there.txt"]
    assert rig.find("after") == ["edited.txt", "new.txt"]
    assert rig.outcome("removed.txt").outcome == "deleted"
    assert counts(rig.crawl()) == {"unchanged": 5}
    assert counts(rig.crawl(full=True)) == {"updated": 5}


def test_unchanged_folders_are_not_looked_up_file_by_file(rig, monkeypatch):
    rig.write("a/one.txt")
    rig.write("a/two.txt").rename(rig.root / "a/three.txt")
    rig.crawl()
    (rig.root / "a/one.txt").unlink()
    rig.crawl()
    monkeypatch.delattr("stook.crawl.ledger.Ledger.rows_in")
    assert counts(rig.crawl()) == {"unchanged": 1}


def test_f05_old_files_that_move(rig):
    os.utime(rig.write("in/x.txt", "otter"), (0, 1_430_000_000))
    rig.crawl()
    (rig.root / "done").mkdir()
    (rig.root / "in/x.txt").rename(rig.root / "done/y.txt")
    os.utime(rig.write("in/z.txt", "stoat"), (0, 1_270_000_000))
    rig.crawl()
    assert (rig.find("otter"), rig.find("stoat")) == (["done/y.txt"], ["in/z.txt"])


def test_an_edit_that_keeps_size_and_date(rig):
    path = rig.write("a.txt", "otter")
    before = path.stat()
    rig.crawl()
    path.write_text("stoat")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(rig.crawl()) == {"updated": 1}
    assert (rig.find("otter"), rig.find("stoat")) == ([], ["a.txt"])


def test_an_edit_within_one_tick_of_a_coarse_clock(rig, monkeypatch, reads):
    monkeypatch.setattr(local, "_stamp", lambda status: bytes(8) + b"one tick")
    monkeypatch.setattr(local, "_clock_step", lambda status: 3600)
    rig.write("a.txt", "otter")
    rig.write("b.txt", "vole")
    rig.crawl()
    rig.write("a.txt", "stoat")
    reads.take()
    assert counts(rig.crawl()) == {"updated": 1, "unchanged": 1}
    assert reads.take() == (["a.txt", "b.txt"], ["a.txt"])
    assert rig.find("stoat") == ["a.txt"]


def test_a_file_and_a_folder_change_places(rig):
    rig.write("x", "newt")
    rig.write("y/inner", "newt")
    rig.crawl()
    for old, new in (("x", "z"), ("y", "x"), ("z", "y")):
        (rig.root / old).rename(rig.root / new)
    assert counts(rig.crawl()) == {"added": 2, "deleted": 2}
    assert rig.find("newt") == ["x/inner", "y"]


@pytest.mark.parametrize("leave_empty_folder", [True, False])
def test_f06_a_lost_mount_deletes_nothing(rig, reads, leave_empty_folder):
    for number in range(20):
        rig.write(f"{number % 3}/{number}.txt", "badger")
    rig.crawl()
    away = rig.root.rename(rig.base / "away")
    if leave_empty_folder:
        (rig.root / "0").mkdir(parents=True)
    for _ in range(2):
        tally = rig.crawl()
        assert (tally.held, tally.deleted, tally.failed) == (20, 0, True)
        assert str(rig.root) in tally.failures[0]
        assert len(rig.find("badger", "user:ann")) == 20
    assert rig.outcome("0/0.txt").outcome == ("held" if leave_empty_folder else "top-level-error")

    shutil.rmtree(rig.root, ignore_errors=True)
    away.rename(rig.root)
    reads.take()
    assert counts(rig.crawl()) == {"unchanged": 20}
    assert reads.take() == ([], [])
    assert rig.log() == []


@pytest.mark.parametrize("leave_empty_folder", [True, False])
def test_held_deletions_go_when_confirmed(rig, leave_empty_folder):
    rig.write("a.txt", "badger").rename(rig.root / "b.txt")
    rig.crawl()
    shutil.rmtree(rig.root)
    if leave_empty_folder:
        rig.root.mkdir()
    assert rig.crawl(confirm_deletions=True).deleted == 1
    assert rig.find("badger") == []
    assert rig.crawl().failed is not leave_empty_folder


def test_each_start_address_has_its_own_brake(rig):
    for name in ("mount/a", "mount-2/b", "mount-2/c"):
        rig.write(f"{name}.txt", "badger")
    starts = rig.root, rig.root / "mount"
    rig.crawl(*starts)
    (rig.root / "mount/a.txt").unlink()
    (rig.root / "mount-2/b.txt").unlink()
    assert counts(rig.crawl(*starts)) == {"unchanged": 1, "deleted": 1, "held": 1}
    assert rig.find("badger") == ["mount-2/c.txt", "mount/a.txt"]


@pytest.mark.parametrize("leave_empty_folder", [True, False])
def test_a_mount_that_is_lost_below_the_start_address(rig, leave_empty_folder):
    rig.write("local/a.txt")
    share = rig.root / "local/share"
    with small_disk(share):
        removed = rig.write("local/share/removed.txt")
        rig.crawl()
        removed.unlink()
        assert counts(rig.crawl()) == {"unchanged": 1, "deleted": 1}
        rig.write("local/share/b.txt", "badger")
        rig.crawl()
    if not leave_empty_folder:
        share.rmdir()
    for mode, readable in ((0o755, ["local/share/b.txt"]), (0o700, [])):
        share.parent.chmod(mode)
        tally = rig.crawl()
        assert (tally.held, tally.deleted) == (1, 0) and str(share) in tally.failures[0]
        assert rig.find("badger", "uid:5001") == readable
    assert rig.crawl(confirm_deletions=True).deleted == 1

    ordinary = rig.write("local/share/c.txt")
    rig.crawl()
    ordinary.unlink()
    assert counts(rig.crawl()) == {"unchanged": 1, "deleted": 1}


def test_a_start_link_that_is_lost_deletes_nothing(rig):
    rig.write("real/a.txt", "badger")
    link = rig.root / "link"
    link.symlink_to("real")
    rig.crawl(link)
    link.unlink()
    assert rig.crawl(link).held == 1
    link.mkdir()
    assert rig.crawl(link).held == 1
    assert rig.find("badger") == ["real/a.txt"]


def test_a_start_folder_that_goes_away_during_the_crawl_deletes_nothing(rig, monkeypatch):
    rig.write("a.txt", "badger")
    rig.crawl()
    fetch = local.LocalSource.fetch

    def late_fetch(self, urls, limit):
        rig.root.rename(rig.base / "away")
        return fetch(self, urls, limit)

    monkeypatch.setattr(local.LocalSource, "fetch", late_fetch)
    assert rig.crawl(full=True).deleted == 0
    assert rig.find("badger", "user:ann") == ["a.txt"]


def test_dropping_a_start_address_drops_its_documents(rig):
    rig.write("a/one.txt", "vole")
    rig.write("b/two.txt", "vole")
    rig.crawl(rig.root / "a", rig.root / "b")
    assert counts(rig.crawl(rig.root / "a")) == {"unchanged": 1, "deleted": 1}
    assert rig.find("vole") == ["a/one.txt"]


def test_overlapping_sources_never_touch_each_others_documents(rig):
    rig.write("top.txt", "vole")
    inner = rig.write("inner/a.txt", "vole")
    rig.write("inner/b.txt", "vole")
    rig.crawl(inner.parent, name="inner", settings={"readers": ("group:hr",)})
    assert counts(rig.crawl()) == {"added": 1, "skipped": 2}
    inner.unlink()
    assert counts(rig.crawl(full=True)) == {"updated": 1, "skipped": 1}
    assert rig.find("vole", "user:ann") == ["top.txt"]
    assert len(rig.find("vole", "group:hr")) == 3

    assert forget(rig.catalog, "inner", rig.state) == 2
    assert list(status("main", rig.state)) == ["docs"]
    assert rig.find("vole") == ["top.txt"]
    assert counts(rig.crawl()) == {"added": 1, "unchanged": 1}
