"""CSV that a spreadsheet shows and does not run."""

import csv
import io
from collections.abc import Iterable
from datetime import UTC, datetime

_FORMULA_SIGNS = tuple("=+-@＝＋－＠")


def csv_line(cells: Iterable[object]) -> str:
    """All text is quoted, since some spreadsheets split at semicolons too."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, cells))
    return line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_SIGNS):
        return "'" + value
    return value
