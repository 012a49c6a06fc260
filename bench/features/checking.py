"""Holds the engines to the same answers, wherever their analysers allow it.

They cut and stem text differently, so a word may match other passages in each. Where a query's
words match equally many in stook and in a peer, the two must agree in every row.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bench.engines import SUBJECT
from bench.features.rows import MATCHES, RESTRICTED, Row
from bench.results import Results
from bench.workload.queries import QueryClass


class Agreement(NamedTuple):
    """Between stook and one peer."""

    queries: int
    alike: int
    """How many of the queries match equally many passages."""
    matches: float
    """All of stook's matches over all of the peer's."""
    checked: int
    differing: list[str]


def agreement(
    engines: dict[str, Results], peer: str, rows: Iterable[Row], known: list[QueryClass]
) -> Agreement:
    ours, theirs = engines[SUBJECT].by_key(), engines[peer].by_key()

    def answers(row: Row) -> Iterator[tuple[str, list[str], int, int]]:
        for one in row.classes(known):
            if (key := (row.user, row.mode, one.name)) in ours and key in theirs:
                for answer in zip(one.queries, ours[key].found, theirs[key].found, strict=True):
                    yield one.name, *answer

    counts = list(answers(MATCHES))
    alike = [(name, *terms) for name, terms, own, other in counts if own == other]
    comparable, checked, differing = set(alike), 0, []
    for row in rows:
        for name, terms, own, other in answers(row):
            if (name, *(terms[:-1] if row.mode in RESTRICTED else terms)) in comparable:
                checked += 1
                if own != other:
                    query = f"{row.title}, {name} {' '.join(terms)!r}"
                    differing.append(f"{query}: {SUBJECT} {own}, {peer} {other}")
    matches = sum(count[2] for count in counts) / max(1, sum(count[3] for count in counts))
    return Agreement(len(counts), len(alike), matches, checked, differing)
