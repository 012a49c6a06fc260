from datetime import UTC, datetime

import pytest

from stook.errors import UsageError
from stook_server.importing.dates import parse_time

DAY = datetime(2026, 3, 2, tzinfo=UTC)
TIME = DAY.replace(hour=9, minute=15)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2026-03-02T09:15:00Z", TIME),
        ("2026-03-02 10:15:00+01:00", TIME),
        (" 2026-03-02 09:15:00 UTC ", TIME),
        ("2026/03/02 9:15 AM", TIME),
        ("Mon, 02 Mar 2026 04:15:00 -0500", TIME),
        ("Mon Mar 02 2026 10:15:00 GMT+0100 (Central European Standard Time)", TIME),
        (TIME.timestamp(), TIME),
        (int(TIME.timestamp()) * 1000, TIME),
        (str(int(TIME.timestamp())), TIME),
        ("2026-03-02", DAY),
        ("20260302", DAY),
        ("2026-3-2", DAY),
        ("02.03.2026", DAY),
        ("2 March 2026", DAY),
        ("March 2nd, 2026", DAY),
        ("13/03/2026", DAY.replace(day=13)),
        ("3/13/2026", DAY.replace(day=13)),
        ("03/03/2026", DAY.replace(day=3)),
    ],
)
def test_clear_spellings(value, expected):
    time = parse_time(value)
    assert time.replace(tzinfo=time.tzinfo or UTC) == expected


def test_empty_text_is_no_time():
    assert parse_time(" ") is None


@pytest.mark.parametrize(
    "value",
    [
        *("02/03/2026", "02-03-2026", "13/03/26", "March 2026", "2 March", "09:15", "2026"),
        *("2026-03-02 09:15 CST", "2026-02-30", "2026-13-02", "2026-03-02 09:15 +99:00"),
        *(2026, 46083, 20260302, 0, -1, 1e300, "9" * 5000, "tomorrow"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_nothing_is_guessed(value):
    with pytest.raises(UsageError, match="write it as 2026-03-02"):
        parse_time(value)
