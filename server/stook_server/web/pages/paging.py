"""Links to the pages around the current one."""

from collections.abc import Callable
from typing import NamedTuple

SHOWN = 7


class Pager(NamedTuple):
    current: int
    numbers: list[tuple[int, str]]
    previous: str | None
    next: str | None


def pager(current: int, last: int, link: Callable[[int], str]) -> Pager | None:
    if last <= 1:
        return None
    first = max(1, min(current - SHOWN // 2, last - SHOWN + 1))
    return Pager(
        current,
        [(number, link(number)) for number in range(first, min(last, first + SHOWN - 1) + 1)],
        link(current - 1) if current > 1 else None,
        link(current + 1) if current < last else None,
    )
