"""Turns scored matches into an answer: order, pages, refiners, groups and copies."""

import math
from collections import Counter, defaultdict
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import mmh3

from naive import words
from naive.properties import comparable, described, folded
from naive.sight import UNIT

MOST_VALUES = 20
SIZES = [0, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000]


class Hit(NamedTuple):
    url: str
    score: float
    copies: list | None
    group: tuple | None


class Answer(NamedTuple):
    total: int
    hits: list
    more: bool
    refiners: dict


def answer(sight, search):
    """None if the search must be refused for a property that it names."""
    if is_refused(sight, search):
        return None
    scores = sight.scores(search.query, search.filter)
    entries = {url: sight.entries[url] for url in scores}
    end = search.offset + search.limit
    ordered = in_order(entries, scores, search.sort, None if search.fold or search.group else end)

    def buckets(url, facet):
        return buckets_of(entries[url], facet, search.timezone, sight.settings)

    alike = defaultdict(list)
    for url in ordered:
        if search.group:
            alike[min(buckets(url, search.group), default=None)].append(url)
        else:
            alike[(search.fold and wording(entries[url])) or url].append(url)
    hits = [
        Hit(
            best,
            scores[best] / UNIT,
            sorted(others) if search.fold else None,
            search.group and (key and buckets(best, search.group)[key], 1 + len(others)),
        )
        for key, (best, *others) in list(alike.items())[search.offset : end]
    ]
    refiners = {name: refined([buckets(url, name) for url in scores]) for name in search.refine}
    more = len(alike if search.fold or search.group else scores) > end
    return Answer(len(scores), hits, more, refiners)


def is_refused(sight, search):
    needed = {key.partition(":")[0] for key in (*search.sort, search.group) if key} - {"rank"}
    counted = [facet.partition(":")[0] for facet in search.refine]
    return any(
        not all(map(planner.is_property, needed))
        or any(getattr(described(name, sight.settings), "drop", False) for name in counted)
        for planner in sight.planners.values()
    )


@cache
def tie_key(url, modified):
    return -modified.timestamp() if modified else math.inf, mmh3.hash64(url, signed=False)[0]


def in_order(entries, scores, sort, most):
    """Stable sorts, from the key that matters least. What has no value comes last."""
    urls = list(scores)
    if not sort and most and len(urls) > most:
        least = sorted(scores.values())[-most]
        urls = [url for url in urls if scores[url] >= least]
    urls.sort(key=lambda url: tie_key(url, entries[url].document.modified))
    for key in reversed(sort or ["rank"]):
        name, _, direction = key.partition(":")
        descending = direction == "desc" or key == "rank"
        deciding = {
            url: (max if descending else min)(map(comparable, values))
            for url in urls
            if (values := [scores[url]] if name == "rank" else entries[url].values.get(name))
        }
        valued = sorted(deciding, key=deciding.get, reverse=descending)
        urls = valued + [url for url in urls if url not in deciding]
    return urls[:most]


def wording(entry):
    plain = entry.text.language == "none"
    found = words.split(entry.document.body, plain)
    return tuple(words.key(words.form(word, plain), plain) for word in found)


def buckets_of(entry, facet, timezone, settings):
    """What the document counts under: each value as it compares, and as it is shown."""
    name, _, unit = facet.partition(":")
    if getattr(described(name, settings), "type", None) == "date":
        unit = unit or "year"
    found = {}
    for value in entry.values.get(name, ()):
        if name == "size":
            low = max(edge for edge in SIZES if edge <= value)
            label = f"{low}..{next((edge - 1 for edge in SIZES if edge > value), '')}"
            found[0, label] = label
        elif unit and isinstance(value, datetime):
            local = value.astimezone(ZoneInfo(timezone) if timezone else UTC)
            label = local.strftime({"year": "%Y", "month": "%Y-%m", "day": "%Y-%m-%d"}[unit])
            found[0, label] = label
        else:
            found[comparable(value)] = value
    return found


def refined(matches):
    """The commonest values, each in its commonest spelling, or else its plainest."""
    spellings = defaultdict(Counter)
    for buckets in matches:
        for key, shown in buckets.items():
            spellings[key][shown] += 1

    def spelt(counts):
        if len(counts) == 1:
            return next(iter(counts))
        return min(counts, key=lambda text: (-counts[text], text != folded(text), text))

    best = sorted(spellings, key=lambda key: (-spellings[key].total(), key))[:MOST_VALUES]
    return [(spelt(spellings[key]), spellings[key].total()) for key in best]
