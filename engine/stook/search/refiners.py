"""Counts the matches under each value of a property."""

import heapq
from collections import Counter

from stook.address import shown_address
from stook.document import Scalar
from stook.search.columns import Facet
from stook_ext.engine import Request
from stook_ext.execution import Execution

_MOST_VALUES = 20
_MOST_PERIODS = 1000
"""For a date with its unit named, as a histogram needs."""


def refine(execution: Execution, request: Request, name: str) -> list[tuple[Scalar, int]]:
    """The commonest values. Spellings that differ in case or accents count as one."""
    view, most = request.view, _MOST_PERIODS if ":" in name else _MOST_VALUES
    if name == "catalog":
        catalogs: Counter[str] = Counter()
        for part, origin in enumerate(view.owners):
            catalogs[origin.catalog] += len(execution.docs(part))
        return sorted((+catalogs).items(), key=lambda item: (-item[1], item[0]))
    counted: dict[Facet, dict[str, int]] = {}
    for part, origin in enumerate(view.owners):
        facet = Facet.named(origin, name, request.timezone)
        facet.values(origin.segment).count(execution, part, counted.setdefault(facet, {}))
    totals: dict[str, int] = {}
    shown: dict[str, tuple[int, str, Facet]] = {}
    for facet, counts in counted.items():
        for key, count in counts.items():
            bucket = facet.bucket_of(key)
            totals[bucket] = totals.get(bucket, 0) + count
            spelling = -count, key, facet
            shown[bucket] = min(shown[bucket], spelling) if bucket in shown else spelling
    best = heapq.nsmallest(most, [(-count, bucket) for bucket, count in totals.items()])
    values = [(shown[bucket][2].value_of(shown[bucket][1]), -count) for count, bucket in best]
    if values and next(iter(counted)).name == "path":
        mappings = view.owners[0].interpretation.configuration.mappings
        return [(shown_address(str(folder), mappings), count) for folder, count in values]
    return values
