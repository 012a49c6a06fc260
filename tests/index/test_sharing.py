"""Processes and threads at work on one catalog."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Thread

import pytest

from index import others
from index.rig import HR, IN_HR, PUBLIC, add, found, outcome, page, process, run, wasted_bytes
from stook import Access, Catalog, Searcher, Viewer


def test_writers_merges_and_searches_lose_nothing(catalog):
    names, rounds = ["a", "b", "c"], 20
    with ExitStack() as stack:

        def start(function, *arguments):
            return stack.enter_context(process(function, catalog.path, *arguments))

        searcher, compactor = start(others.keep_searching), start(others.keep_compacting)
        searcher.stdout.readline()
        for writer in [start(others.write_rounds, name, rounds) for name in names]:
            outcome(writer)
        outcome(compactor)
        assert outcome(searcher) > 1

    def pages(fate, turns):
        return [f"{name}/{turn}/{fate}" for name in names for turn in turns]

    last, fresh = [rounds - 1], Catalog.open(catalog.path)
    public = pages("kept", range(rounds)) + pages("closed", last) + pages("gone", last)
    assert found(fresh, viewer=None) == sorted(public)
    assert found(fresh, viewer=IN_HR) == sorted(public + pages("closed", range(rounds - 1)))
    assert fresh.count("contested") == others.GROUP
    assert fresh.marks == dict.fromkeys(names, str(rounds - 1))
    assert wasted_bytes(catalog.path) == 0


@pytest.mark.parametrize("everything", [False, True])
def test_a_merge_carries_over_what_changed_while_it_ran(catalog, monkeypatch, everything):
    add(catalog, page("kept"), page("gone"), page("closed"), page("opened", access=HR))
    add(catalog, page("replaced"))
    add(catalog, page("z"), page("z#a", container="x:/z"))

    def change():
        with Catalog.open(catalog.path).writer() as writer:
            writer.delete("x:/gone")
            writer.set_access("x:/closed", HR)
            writer.set_access("x:/opened", PUBLIC)
            writer.set_access("x:/z", HR)
            writer.add(page("replaced", "new"))
            for name in ("kept", "closed", "opened", "z") if everything else ():
                writer.delete(f"x:/{name}")

    def change_once_the_merged_segment_is_written(descriptor):
        monkeypatch.undo()
        other = Thread(target=change, daemon=True)
        other.start()
        other.join(60)
        assert not other.is_alive(), "the commit waited for the merge"
        os.fsync(descriptor)

    monkeypatch.setattr(os, "fsync", change_once_the_merged_segment_is_written)
    catalog.compact()
    assert found(catalog, viewer=None) == ([] if everything else ["kept", "opened"])
    assert found(catalog) == ([] if everything else ["closed", "kept", "opened", "z", "z#a"])
    assert found(catalog, "new") == ["replaced"]


def test_a_commit_by_another_process_is_seen_within_a_second(catalog):
    add(catalog, page("pay"))
    readers = [catalog, Searcher([catalog]), Searcher([Catalog.open(catalog.path)])]
    assert [reader.count("leave") for reader in readers] == [1, 1, 1]
    run(others.restrict, catalog.path, "pay")
    deadline = time.monotonic() + 1
    while time.monotonic() < deadline:  # being busy must not put it off
        for reader in readers:
            reader.count("leave")
    assert [reader.count("leave") for reader in readers] == [0, 0, 0]


def test_an_open_writer_neither_blocks_others_nor_loses_its_spills(catalog):
    with catalog.writer(memory=1) as writer:
        writer.add(page("a"))
        writer.add(page("b"))
        run(others.add_page, catalog.path, "c")
        catalog.compact()
    assert found(catalog) == ["a", "b", "c"]


def test_threads_see_their_own_commits_and_only_their_own_documents(catalog):
    def work(name):
        viewer, access = Viewer([f"user:{name}"]), Access.of(allow=[f"user:{name}"])
        for turn in range(10):
            add(catalog, page(f"{name}{turn}", access=access))
            for _ in range(10):
                assert found(catalog, viewer=viewer) == [f"{name}{n}" for n in range(turn + 1)]
            if turn == 5:
                catalog.compact()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, "abcd"))
    assert catalog.status().documents == 40
