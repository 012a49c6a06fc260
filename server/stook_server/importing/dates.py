"""Times as exports spell them. One that could mean two things is refused."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from stook.errors import UsageError

# Neither range overlaps the other, nor holds a year, a spreadsheet's day number or 20260302.
_EPOCH_SECONDS = (1e8, 4.2e9)
_EPOCH_MILLISECONDS = (3e11, 4.2e12)
_LONGEST = 80
_UNLIKE_DAYS = datetime(2000, 1, 1), datetime(2004, 3, 2)
_REMEDY = "write it as 2026-03-02 or 2026-03-02T09:15:00Z"


def parse_time(value: str | float) -> datetime | None:
    """None for empty text. Without a zone, a time is UTC."""
    if not isinstance(value, str):
        return _from_number(value)
    try:
        return datetime.fromisoformat(value)
    except ValueError:
        return _from_words(value.strip())


def _from_number(number: float) -> datetime:
    for (low, high), unit in (_EPOCH_SECONDS, 1), (_EPOCH_MILLISECONDS, 1000):
        if low <= number <= high:
            return datetime.fromtimestamp(number / unit, UTC)
    raise UsageError(f"{number} is not clearly seconds or milliseconds since 1970; {_REMEDY}")


@lru_cache(maxsize=16384)
def _from_words(text: str) -> datetime | None:
    from dateutil.parser import parse

    if not text:
        return None
    if len(text) > _LONGEST:
        raise UsageError(f"{text[:_LONGEST]!r}… is not a date; {_REMEDY}")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return _from_number(float(text) if "." in text else int(text))
    if re.match(r"\d{4}\D", text):
        day_first = False, False
    elif re.match(r"\d\d?\. ?\d\d?\.", text):
        day_first = True, True
    else:
        day_first = False, True
    # dateutil reads GMT+1 as POSIX does, as an hour behind. JavaScript adds the zone's name.
    plain = re.sub(r"(GMT|UTC)(?=[+-])|\(.*\)$", "", text)
    try:
        # Two readings agree only if no part was guessed or taken from the default.
        one, other = (
            parse(plain, default=default, dayfirst=order, tzinfos=_zone)
            for default, order in zip(_UNLIKE_DAYS, day_first, strict=True)
        )
        agree = one.timestamp() == other.timestamp()
    except UsageError:
        raise
    except (ValueError, ArithmeticError):
        raise UsageError(f"{text!r} is not a date; {_REMEDY}") from None
    if not agree or f"{one.year:04}" not in text:
        raise UsageError(f"{text!r} could be more than one date; {_REMEDY}")
    return one


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise UsageError(f"{name} names more than one time zone, or none; {_REMEDY}")
    return offset or 0
