"""The crawl log and the history of crawls, over all catalogs."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import msgspec

from stook import crawl
from stook.crawl.journal import Grouping
from stook_server.home import Home
from stook_server.operations.sources import find_source


class Group(msgspec.Struct):
    value: str
    outcomes: dict[crawl.Outcome, int]


def _catalogs(home: Home, named: Sequence[str], source: str | None) -> list[str]:
    if source is not None:
        find_source(home, source)
    return home.chosen_catalogs(named)


def crawl_log(
    home: Home,
    wanted: crawl.LogFilter,
    catalogs: Sequence[str] = (),
    *,
    limit: int | None = None,
    offset: int = 0,
) -> Iterator[crawl.Record]:
    """By catalog, then by address."""
    end = None if limit is None else offset + limit
    names = _catalogs(home, catalogs, wanted.source)
    logs = (crawl.log(name, home.state_of(name), wanted, end) for name in names)
    return islice(chain.from_iterable(logs), offset, end)


def log_summary(
    home: Home, wanted: crawl.LogFilter, by: Grouping, catalogs: Sequence[str] = ()
) -> list[Group]:
    """The largest group first."""
    groups: dict[str, dict[crawl.Outcome, int]] = {}
    for name in _catalogs(home, catalogs, wanted.source):
        for value, outcome, count in crawl.log_counts(name, home.state_of(name), wanted, by):
            outcomes = groups.setdefault(value or "", {})
            outcomes[outcome] = outcomes.get(outcome, 0) + count
    order = sorted(groups, key=lambda value: (-sum(groups[value].values()), value))
    return [Group(value, groups[value]) for value in order]


def crawl_history(
    home: Home, catalogs: Sequence[str] = (), source: str | None = None, *, notified: bool = False
) -> list[crawl.Run]:
    """Oldest first."""
    runs = (
        run
        for name in _catalogs(home, catalogs, source)
        for run in crawl.history(name, home.state_of(name), source, notified=notified)
    )
    return sorted(runs, key=lambda run: run.started)
