"""Lines up a property's values across segments, for counting the matches under each."""

from array import array
from collections.abc import Sequence

from stook.address import shown_address
from stook.document import Scalar
from stook.search.columns import Facet
from stook.search.interpretation import Origin
from stook_ext.tally import Tally
from stook_ext.values import Values

_MOST_VALUES = 20
_MOST_PERIODS = 1000
"""For a date with its unit named, as a histogram needs."""


def tally_of(origins: Sequence[Origin], name: str, timezone: str | None) -> Tally:
    """It holds values of documents that a viewer may not read, but these count nothing for them,
    and the order among the others is their own."""
    columns, keys = [], []
    shown: dict[tuple[str, str], Scalar] = {}
    for origin in origins:
        column, own = _column(origin, name, timezone)
        columns.append(column)
        keys.append(own)
        shown |= own
    # Spellings that differ in case or accents share a bucket, and so are neighbours.
    ordered = sorted(shown)
    places = {key: place for place, key in enumerate(ordered, 1)}
    firsts: dict[str, int] = {}
    return Tally(
        columns,
        [array("I", [0, *map(places.__getitem__, own)]) for own in keys],
        array("I", [0, *(firsts.setdefault(key[0], places[key]) for key in ordered)]),
        [None, *map(shown.__getitem__, ordered)],
        _MOST_PERIODS if ":" in name else _MOST_VALUES,
    )


def _column(
    origin: Origin, name: str, timezone: str | None
) -> tuple[Values, dict[tuple[str, str], Scalar]]:
    """With each value in its order: its bucket and key, and how it is shown."""
    if name == "catalog":
        ones = array("I", [1]) * origin.segment.documents
        return Values.of_numbers(ones, [name]), {(origin.catalog, ""): origin.catalog}
    facet = Facet.named(origin.interpretation, name, timezone)
    values = facet.values(origin.segment)
    own = facet.described(origin.segment)
    if facet.name == "path":
        mappings = origin.interpretation.configuration.mappings
        own = {key: shown_address(str(folder), mappings) for key, folder in own.items()}
    return values, own
