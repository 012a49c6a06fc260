"""When scheduled crawls are due."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from cronsim import CronSim

from stook_server.settings import Settings


def next_time(cron: str, zone: str | None, after: datetime) -> datetime | None:
    """In UTC. None if it never comes. Without `zone`, the machine's applies."""
    start = after.astimezone(ZoneInfo(zone) if zone else _local_zone())
    return next((time.astimezone(UTC) for time in CronSim(cron, start)), None)


def _local_zone() -> tzinfo:
    """With its rules, which `astimezone()` does not give."""
    try:
        if name := os.environ.get("TZ"):
            return ZoneInfo(name.removeprefix(":"))
        with open("/etc/localtime", "rb") as file:
            return ZoneInfo.from_file(file)
    except (LookupError, ValueError, OSError):
        return datetime.now().astimezone().tzinfo or UTC


def schedules(settings: Settings, name: str) -> Iterator[tuple[bool, str, str | None]]:
    """Each as whether it is for full crawls, its expression and its time zone."""
    schedule = settings.sources[name].schedule
    for full, cron in (False, schedule.incremental), (True, schedule.full):
        if cron:
            yield full, cron, schedule.timezone or settings.crawler.timezone


def next_crawl(settings: Settings, name: str, after: datetime) -> datetime | None:
    times = (next_time(cron, zone, after) for _, cron, zone in schedules(settings, name))
    return min(filter(None, times), default=None)


class Timetable:
    """However many of a schedule's times have passed, it is due once."""

    def __init__(self) -> None:
        self._next: dict[tuple[str, bool, str, str | None], datetime | None] = {}

    def due(
        self, settings: Settings, now: datetime, last: dict[tuple[str, bool], datetime]
    ) -> dict[str, bool]:
        """The sources whose time has come, and whether for a full crawl.

        `last` has, for schedules that are to catch up, when such a crawl last began.
        """
        found: dict[str, bool] = {}
        earlier, self._next = self._next, {}
        for name in settings.sources:
            for full, cron, zone in schedules(settings, name):
                key = name, full, cron, zone
                if key in earlier:
                    time = earlier[key]
                else:
                    time = next_time(cron, zone, last.get((name, full), now))
                if time and time <= now:
                    found[name] = full
                    time = next_time(cron, zone, now)
                self._next[key] = time
        return found
