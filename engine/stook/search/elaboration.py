"""Searches that need all their matches: to sort, fold or group them, or to explain their scores."""

from collections.abc import Callable, Sequence

from stook.address import shown_address
from stook.errors import UsageError
from stook.properties.keys import NAME_END
from stook.search.hits import Hit
from stook.search.results import Results
from stook.search.snippets import Marker
from stook.search.views import names_in
from stook_ext.execution import Execution
from stook_ext.lexicon import shows_keyword
from stook_ext.view import View

Place = tuple[int, int]
Ranked = tuple[int, int, float]


def elaborate(
    results: Results,
    execution: Execution,
    total: int,
    sort: str | Sequence[str] | None,
    fold: bool,
    group: str | None,
    explain: bool,
) -> None:
    """The execution has gathered its `total` matches."""
    request = results._request
    view, wanted = request.view, request.offset + request.limit
    if group is not None and (fold or not isinstance(group, str)):
        raise UsageError("group takes the name of one property, and does not go with fold")
    best: Callable[[int], list[Ranked]] = execution.best
    groups = []
    copies: list[list[Place]] = []
    if sort or group is not None:
        # These need numpy, which takes as long to load as the rest of a search command.
        from stook.search.grouping import grouped
        from stook.search.ordering import RANK, Ordering, sort_keys

        keys = sort_keys(names_in(sort, "sort"))
        for name in (key.name for key in keys if key.name != RANK):
            _check_known(view, name, "sortable")
        ordering = Ordering(execution, view, keys)
        best = ordering.best
        if group is not None:
            _check_known(view, group.partition(":")[0], "refinable")
            groups = grouped(ordering, view.owners, group, request.timezone, wanted + 1)
    if group is not None:
        ranked, results._more = [one for one, _ in groups], len(groups) > wanted
    elif fold:
        ranked, copies = _folded(execution, best, wanted)
        results._more = total > len(ranked) + sum(map(len, copies))
    else:
        ranked, results._more = best(wanted) if wanted else [], total > wanted

    marker = Marker(request)
    results._hits = []
    for place in range(request.offset, min(wanted, len(ranked))):
        part, doc, score = ranked[place]
        hit = Hit(view.owners[part], doc, score, marker)
        if groups:
            hit.group = groups[place][1]
        if fold:
            hit.copies = sorted([_address(view, *copy) for copy in copies[place]])
        if explain:
            hit.explanation = execution.explain(part, doc)
        results._hits.append(hit)


def _folded(
    execution: Execution, best: Callable[[int], list[Ranked]], wanted: int
) -> tuple[list[Ranked], list[list[Place]]]:
    """The best matches whose texts differ, each with the other matches that have its text."""
    ranked: list[Ranked] = []
    copies: list[list[Place]] = []
    seen: set[Place] = set()
    done, asked = 0, wanted + wanted // 2
    while len(ranked) < wanted and len(found := best(asked)) > done:
        for hit in found[done:]:
            if hit[:2] not in seen and len(ranked) < wanted:
                ranked.append(hit)
                copies.append(execution.copies(*hit[:2]))
                seen.update(copies[-1])
        if len(found) < asked:
            break
        done, asked = asked, 2 * max(asked, wanted + len(seen))
    return ranked, copies


def _address(view: View, part: int, doc: int) -> str:
    origin = view.owners[part]
    return shown_address(origin.segment.address(doc), origin.interpretation.configuration.mappings)


def _check_known(view: View, typed: str, ability: str) -> None:
    """A misspelt name would otherwise sort by nothing, and look as if it had worked."""
    schemas = [origin.interpretation.schema for origin in view.owners]
    names = {schema.require(typed, ability) for schema in schemas}
    if schemas and not any(
        any(name in schema.known for schema in schemas) or shows_keyword(view, name + NAME_END)
        for name in names
    ):
        raise schemas[0].unknown(typed)
