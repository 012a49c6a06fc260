"""The stretches of time that a query can name."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from stook.errors import UsageError
from stook.index.stored import to_microseconds

_LITERAL = re.compile(
    r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?)"
    r"(?:[t ](\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,7}))?)?(z|[+-]\d\d:\d\d)?)?)?)?",
    re.ASCII,
)
_LAST_MOMENT = time.max.replace(fold=1)
_NAMED = re.compile(r"today|yesterday|(this|last) (week|month|year)")


class Interval(NamedTuple):
    """In microseconds, both ends included."""

    first: int
    last: int


def now() -> datetime:
    return datetime.now(UTC)


def zone_named(name: str | None) -> tzinfo | None:
    """None is the machine's own."""
    if name is None:
        return None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, TypeError, OSError):
        raise UsageError(f'unknown time zone {name!r}: name one like "Europe/Paris"') from None


def is_relative(text: str) -> bool:
    return bool(_NAMED.fullmatch(" ".join(text.lower().split())))


def interval_of(text: str, timezone: str | None) -> Interval | None:
    """A literal is in UTC, and lasts as long as its last figure. A word follows `timezone`."""
    text = " ".join(text.lower().split())
    return _named(text, zone_named(timezone)) if _NAMED.fullmatch(text) else period_of(text, UTC)


def period_of(text: str, zone: tzinfo | None) -> Interval | None:
    """A year, a month or a day, as a refiner writes it."""
    try:
        return _literal(found, zone) if (found := _LITERAL.fullmatch(text)) else None
    except (ValueError, OverflowError):
        return None


def months_on(day: date, months: int) -> date:
    """The first of the month that many after this day's."""
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    return date(year, month + 1, 1)


def _literal(found: re.Match[str], zone: tzinfo | None) -> Interval:
    year, month, day, hour, minute, second, fraction, offset = found.groups()
    first = date(int(year), int(month or 1), int(day or 1))
    if hour is None:
        return _days(first, first if day else _last_day(first, 1 if month else 12), zone)
    moment = datetime.fromisoformat(
        f"{first}T{hour:0>2}:{minute}:{second or '00'}.{fraction or 0}{(offset or 'z').upper()}"
    )
    start = to_microseconds(moment)
    return Interval(start, start + (1 if fraction else 10**6 if second else 60 * 10**6) - 1)


def _named(text: str, zone: tzinfo | None) -> Interval:
    today = now().astimezone(zone).date()
    back = text.startswith(("last", "yesterday"))
    if text.endswith("day"):
        first = today - timedelta(back)
        return _days(first, first, zone)
    if text.endswith("week"):
        first = today - timedelta(today.weekday() + 7 * back)
        return _days(first, first + timedelta(6), zone)
    months = 1 if text.endswith("month") else 12
    first = months_on(today, -((today.month - 1) % months) - months * back)
    return _days(first, _last_day(first, months), zone)


def _last_day(first: date, months: int) -> date:
    if first.month + months > 12:
        return date(first.year, 12, 31)
    return months_on(first, months) - timedelta(1)


def _days(first: date, last: date, zone: tzinfo | None) -> Interval:
    # Where clocks go back at midnight, a day ends the second time that its last hour does.
    ends = datetime.combine(first, time(), zone), datetime.combine(last, _LAST_MOMENT, zone)
    return Interval(*(to_microseconds(end.astimezone(UTC)) for end in ends))
