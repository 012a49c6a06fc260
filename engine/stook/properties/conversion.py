"""Turns what was crawled or typed into a value of a property's type."""

import math
import re
from datetime import UTC, datetime

from stook.configuration import PropertyType
from stook.document import Scalar

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?\d{1,3}(,\d{3})+(\.\d+|,\d{3})", re.ASCII)


def converted(value: Scalar, kind: PropertyType) -> Scalar | None:
    """None if it is no value of that type."""
    if kind in ("text", "keyword"):
        if isinstance(value, bool):
            return str(value).lower()
        return value.isoformat() if isinstance(value, datetime) else str(value)
    if kind == "date":
        return value if isinstance(value, datetime) else _date(str(value).strip())
    if kind == "boolean":
        return _TRUTHS.get(str(value).strip().lower())
    number = number_of(value) if isinstance(value, str) else value
    if not isinstance(number, int | float) or isinstance(number, bool):
        return None
    if kind == "decimal":
        return float(number)
    return int(number) if number == int(number) and abs(number) < 1 << 63 else None


def number_of(text: str) -> int | float | None:
    """Commas count only where they cannot be a decimal mark, unlike the one in "1,234"."""
    text = text.strip()
    if _GROUPED.fullmatch(text):
        text = text.replace(",", "")
    if re.fullmatch(r"0x[0-9a-f]{1,15}", text, re.IGNORECASE):
        return int(text, 16)
    if len(text) > 400 or not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        return None
    return int(text) if text.lstrip("+-").isdigit() and abs(int(text)) < 1 << 63 else float(text)


def _date(text: str) -> datetime | None:
    from email.utils import parsedate_to_datetime

    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            time = parse(re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", text))
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            continue
    return None
