"""Lets one hit stand for all the matches with its value of a property.

A document with several values belongs to the group of the first.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from stook.search.columns import Facet
from stook.search.hits import Group
from stook.search.interpretation import Origin
from stook.search.ordering import Ordering, Ranked


def grouped(
    ordering: Ordering, owners: Sequence[Origin], name: str, timezone: str | None, wanted: int
) -> list[tuple[Ranked, Group]]:
    """Takes the best matches, passes over all that are in their groups, and repeats as needed."""
    facets = [Facet.named(origin.interpretation, name, timezone) for origin in owners]
    values = [facet.values(origin.segment) for facet, origin in zip(facets, owners, strict=True)]
    columns = [np.frombuffer(memoryview(one.lowest), np.uint32) for one in values]
    found: dict[Hashable, tuple[Ranked, Group]] = {}
    asked = wanted
    while len(found) < wanted and (ranked := ordering.best(asked)):
        new: dict[Hashable, int] = {}
        for part, doc, score in ranked:
            key = values[part].key(number) if (number := int(columns[part][doc])) else None
            bucket = key and facets[part].bucket_of(key)
            if bucket not in found and len(found) < wanted:
                found[bucket] = (part, doc, score), Group(key and facets[part].value_of(key), 0)
                new[bucket] = 0
        for part, origin in enumerate(owners):
            known = facets[part].numbers_by_bucket(origin.segment)
            numbers = columns[part].take(ordering.left[part])
            counts = np.bincount(numbers, minlength=len(values[part]) + 1)
            taken = np.zeros(len(counts), np.bool_)
            for one in new.keys() & known.keys():
                taken[known[one]] = True
                new[one] += int(counts[known[one]].sum())
            if len(found) < wanted:
                ordering.pass_over(part, taken.take(numbers))
        for one, matches in new.items():
            found[one] = found[one][0], found[one][1]._replace(matches=matches)
        asked *= 2
    return list(found.values())
