"""Searches that need all their matches: to refine, sort, fold or group them."""

from collections.abc import Sequence

from stook.errors import UsageError
from stook.properties.keys import NAME_END
from stook.search.hits import Hit
from stook.search.refiners import refine
from stook.search.results import Results
from stook.search.snippets import Marker
from stook_ext.execution import Execution
from stook_ext.lexicon import shows_keyword
from stook_ext.view import View

_MOST_NAMES = 16


def elaborate(
    results: Results,
    count: bool,
    sort: str | Sequence[str] | None,
    refiners: str | Sequence[str] | None,
    fold: bool,
    group: str | None,
    explain: bool,
) -> None:
    request = results._request
    view, wanted = request.view, request.offset + request.limit
    sort, refiners = _names(sort, "sort"), _names(refiners, "refine")
    if group is not None and (fold or not isinstance(group, str)):
        raise UsageError("group takes the name of one property, and does not go with fold")
    execution = Execution(request.tree, view, request, request.deadline)
    total = execution.gather()
    results.total = total if count else None
    results._refiners = {name: refine(execution, request, name) for name in refiners}
    results._more = total > wanted

    collapsed, likeness = [], None
    if sort or fold or group is not None:
        # These need numpy, which takes as long to load as the rest of a search command.
        from stook.search import collapsing
        from stook.search.ordering import RANK, Ordering, sort_keys

        keys = sort_keys(sort)
        for name in (key.name for key in keys if key.name != RANK):
            _check_known(view, name, "sortable")
        if group is not None:
            _check_known(view, group.partition(":")[0], "refinable")
        ordering = Ordering(execution, view, keys)
        if fold or group is not None:
            likeness = (
                collapsing.SameText()
                if group is None
                else collapsing.SameValue(group, request.timezone)
            )
            collapsed = collapsing.collapse(ordering, view.owners, likeness, wanted + 1)
            ranked, results._more = [one.best for one in collapsed], len(collapsed) > wanted
        else:
            ranked = ordering.best(wanted) if wanted else []
    else:
        ranked = execution.best(wanted)

    marker = Marker(request)
    results._hits = []
    for place in range(request.offset, min(wanted, len(ranked))):
        part, doc, score = ranked[place]
        hit = Hit(view.owners[part], doc, score, marker)
        if likeness:
            likeness.describe(hit, collapsed[place], view.owners)
        if explain:
            hit.explanation = execution.explain(part, doc)
        results._hits.append(hit)


def _names(given: str | Sequence[str] | None, option: str) -> Sequence[str]:
    names = [given] if isinstance(given, str) else given or []
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise UsageError(f"{option} takes the names of properties, not {given!r}")
    if len(names) > _MOST_NAMES:
        raise UsageError(f"{option} takes up to {_MOST_NAMES} properties")
    return [name for name in names if name]


def _check_known(view: View, typed: str, ability: str) -> None:
    """A misspelt name would otherwise sort by nothing, and look as if it had worked."""
    schemas = [origin.interpretation.schema for origin in view.owners]
    names = {schema.require(typed, ability) for schema in schemas}
    if schemas and not any(
        any(name in schema.known for schema in schemas) or shows_keyword(view, name + NAME_END)
        for name in names
    ):
        raise schemas[0].unknown(typed)
