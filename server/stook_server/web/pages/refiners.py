"""The column beside the results, and the chips that take a filter off again."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from stook_server.web.pages.asked import DATE, INTERVALS, Asked
from stook_server.web.pages.cards import Choice
from stook_server.web.pages.finding import Counts, Found
from stook_server.web.pages.labels import RANGE, value_label
from stook_server.web.pages.wording import Wording

FEWEST_YEARS = 6
MOST_YEARS = 20


class Refiner(Struct):
    name: str
    choices: list[Choice]
    bars: list[Choice] = []
    single: bool = False


def refiners(t: Wording, asked: Asked, found: Found, catalogs: Sequence[str]) -> Iterator[Refiner]:
    if not found.counts:
        return
    if len(catalogs) > 1:
        yield Refiner("catalog", [_catalog(asked, name) for name in catalogs])
    for name, counts in found.counts.items():
        chosen = asked.values_of(name)
        if name == DATE and (counts or chosen):
            yield Refiner(name, _intervals(t, asked), _bars(t, asked, found), single=True)
        elif chosen or len(counts) > 1 or (counts and counts[0][1] < found.total):
            yield Refiner(name, _values(t, asked, name, counts))


def chips(t: Wording, asked: Asked, found: Found) -> Iterator[Choice]:
    if asked.like:
        title = found.like_title or asked.like
        yield Choice(t("results.similar_to", title=title[:80]), asked.link(like=""))
    if asked.dialect == "classic":
        yield Choice(t("results.classic"), asked.link(dialect="kql"))
    if asked.match == "any":
        yield Choice(t("results.any_word"), asked.link(match="all"))
    for name in asked.catalogs:
        yield _catalog(asked, name)
    for name, value in asked.refinements:
        yield Choice(value_label(t, name, value), asked.toggled(name, value).link())
    if not asked.fold:
        yield Choice(t("results.unfolded"), asked.link(fold=True))


def _catalog(asked: Asked, name: str) -> Choice:
    others = tuple(sorted({*asked.catalogs} ^ {name}))
    return Choice(name, asked.link(catalogs=others), name in asked.catalogs)


def _values(t: Wording, asked: Asked, name: str, counts: Counts) -> list[Choice]:
    chosen = asked.values_of(name)
    if name == "size":
        counts = sorted(counts, key=lambda pair: int(r[1]) if (r := RANGE.match(pair[0])) else 0)
    every: dict[str, int | None] = dict(counts)
    every |= dict.fromkeys(value for value in chosen if value not in every)
    return [
        Choice(value_label(t, name, value), asked.toggled(name, value).link(), value in chosen, n)
        for value, n in every.items()
    ]


def _intervals(t: Wording, asked: Asked) -> list[Choice]:
    chosen = asked.values_of(DATE)
    # A month is shown under its year, which is the way back up.
    periods = sorted({p for value in chosen if value not in INTERVALS for p in (value[:4], value)})
    return [Choice(t("when.any"), asked.refined(DATE).link(), not chosen)] + [
        Choice(value_label(t, DATE, value), asked.refined(DATE, value).link(), value in chosen)
        for value in (*periods, *INTERVALS)
    ]


def _bars(t: Wording, asked: Asked, found: Found) -> list[Choice]:
    counts = dict(found.months or found.counts[DATE])
    if found.months:
        periods = [f"{found.months[0][0][:4]}-{month:02}" for month in range(1, 13)]
    else:
        periods = sorted(counts)
        if periods and int(periods[-1]) - int(periods[0]) < MOST_YEARS:
            # Empty years keep the axis true, and a few years from filling the whole width.
            last = int(periods[-1])
            first = max(1, min(int(periods[0]), last - FEWEST_YEARS + 1))
            periods = [f"{year:04}" for year in range(first, last + 1)]
    chosen = asked.values_of(DATE)
    return [
        Choice(t.period(p), asked.refined(DATE, p).link(), p in chosen, counts.get(p, 0))
        for p in periods
    ]
