"""Schedules, watched folders and the queue of notifications."""

import json
import signal
import sys
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import pytest

from cli.driver import folder, spawn
from stook_server.home import Home
from stook_server.operations.crawling import notify
from stook_server.operations.events import read_events
from stook_server.operations.log import crawl_history
from stook_server.scheduler import run_schedules
from stook_server.scheduler.timetable import Timetable, next_time
from stook_server.settings.reader import parse_settings


def until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def scheduler(cli):
    home, stop = Home.open(str(cli.home)), threading.Event()
    thread = threading.Thread(target=run_schedules, args=(home, stop))
    thread.start()
    try:
        yield home
    finally:
        stop.set()
        thread.join()


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("after", "due"),
    [
        ("2026-01-10 12:00", "2026-01-11 01:30"),
        ("2026-07-10 12:00", "2026-07-11 00:30"),
        ("2026-03-28 12:00", "2026-03-29 01:00"),  # 02:30 does not exist that night
        ("2026-10-25 00:30", "2026-10-26 01:30"),  # and comes twice in this one
    ],
)
def test_a_schedule_follows_its_time_zone(after, due):
    assert next_time("30 2 * * *", "Europe/Paris", utc(after)) == utc(due)


def test_missed_times_count_once_and_full_wins():
    text = """
        crawler.timezone = "UTC"
        sources.a = {start = ["/a"], schedule = {incremental = "@hourly", full = "0 3 * * *"}}
    """
    settings, timetable = parse_settings(text, Path("stook.toml")), Timetable()
    times = "01:30", "02:00", "02:01", "09:30", "09:31"
    due = [timetable.due(settings, utc(f"2026-01-01 {time}"), {}) for time in times]
    assert due == [{}, {"a": False}, {}, {"a": True}, {}]
    last = {("a", False): utc("2026-01-01 00:00")}
    assert Timetable().due(settings, utc("2026-01-01 01:30"), last) == {"a": False}


def test_f39_crawls_that_outlast_their_interval_are_staggered(cli, tmp_path):
    slow = json.dumps([sys.executable, "-c", "import time; time.sleep(1.2); print('crane')"])
    text = f"crawler.crawls_at_once = 1\nextractors.slow = {{command={slow}, extensions=['s']}}\n"
    for name in "ab":
        start = folder(tmp_path / name, {f"{name}.s": name})
        text += f"sources.{name} = {{start = ['{start}'], schedule.full = '* * * * * *'}}\n"
    cli.configure(text)
    with scheduler(cli) as home:
        until(lambda: any("started" in event.message for event in read_events(home)))
        manual = cli("crawl", "--source", "a")
        until(lambda: sum(run.state == "complete" for run in crawl_history(home)) >= 2)
    assert "being crawled already (full" in manual.err
    runs = crawl_history(home)
    assert [run.source for run in runs[:2]] == ["a", "b"]
    assert all(first.ended <= second.started for first, second in pairwise(runs))
    assert cli.found("crane") == ["a.s", "b.s"]
    levels = {event.level for event in read_events(home) if "Skipped a scheduled" in event.message}
    assert (levels, cli.json("events", "--level", "error")) == ({"notice"}, [])


def test_the_scheduler_follows_the_settings_and_drains_the_queue(cli, tmp_path):
    told = folder(tmp_path / "told", {"a.txt": "crane", "other.txt": "crane"})
    watched = folder(tmp_path / "watched", {"b.txt": "crane"})
    cli("source", "add", told)
    assert notify(Home(cli.home), [str(told / "a.txt")]).queued == {
        "told": [(told / "a.txt").as_uri()]
    }
    with scheduler(cli) as home:
        until(lambda: cli.catalogs() and cli.found("crane") == ["a.txt"])
        good = cli.settings.read_text()
        cli.configure("[")
        until(lambda: any("not valid TOML" in event.message for event in read_events(home)))
        cli.configure(f"{good}\n[sources.watched]\nstart = ['{watched}']\nwatch = true")
        until(lambda: cli.found("crane") == ["a.txt", "b.txt"])
        (watched / "b.txt").rename(watched / "c.txt")
        until(lambda: cli.found("crane") == ["a.txt", "c.txt"])


def test_crawl_watch(cli, tmp_path):
    docs = folder(tmp_path / "docs", {"a.txt": "crane"})
    with spawn("crawl", docs, "--watch", "--home", cli.home) as watching:
        try:
            until(lambda: b"Watching" in watching.stderr.readline())
            folder(docs, {"new/deep/b.txt": "crane", "men\udcfa.txt": "crane"})
            (docs / "a.txt").unlink()
            until(lambda: cli.found("crane") == ["b.txt", "men%FA.txt"])
            (docs / "new").rename(docs / "old")
            (docs / "old/deep/c.txt").write_text("crane")
            until(lambda: cli.found("crane") == ["b.txt", "c.txt", "men%FA.txt"])
        finally:
            watching.send_signal(signal.SIGTERM)
        assert (watching.wait(), watching.stderr.read()) == (130, b"Stopped.\n")
