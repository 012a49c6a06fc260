"""Writes KQL for programs, in which a value stays a value whatever it holds."""

import re

from stook.document import Scalar

QUOTES = '"“”„‟«»＂'


def restriction(field: str, value: Scalar, timezone: str | None = None) -> str:
    """Finds what a refiner counted under `value`. `timezone` is that search's."""
    from stook.index.stored import from_microseconds
    from stook.properties.conversion import converted
    from stook.properties.keys import property_name
    from stook.query.dates import period_of, zone_named

    name, _, unit = field.partition(":")
    name, text = property_name(name), str(converted(value, "text"))
    is_date = unit or name in ("modified", "created")
    if timezone and is_date and (period := period_of(text, zone_named(timezone))):
        ends = (from_microseconds(end) for end in period)
        text = "..".join(end.isoformat(timespec="microseconds") for end in ends if end)
    # A name in a query cannot start with a digit, and underscores at its ends do not count.
    return f"{'' if name[:1].isalpha() else '_'}{name}={_in_quotes(text)}"


def quoted(value: str) -> str:
    """In quotes if it needs them."""
    return value if value.isalnum() else _in_quotes(value)


def _in_quotes(text: str) -> str:
    # A star at the very end would make it a prefix; space there is not compared.
    return '"' + re.sub(f"([{QUOTES}])", r'\1"', text) + " " * text.endswith("*") + '"'
