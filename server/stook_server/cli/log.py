"""stook log and stook events"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from stook.errors import UsageError
from stook_server.cli.options import catalogs_option, home_option, json_option, open_home
from stook_server.cli.tables import OUTCOME_STYLES, minute
from stook_server.cli.terminal import (
    Styled,
    note,
    readable_address,
    say_csv,
    say_json,
    say_table,
)

if TYPE_CHECKING:
    from stook.crawl import Record, Run
    from stook_server.operations.log import Group

LEVELS = (
    *("success", "warning", "error", "folder-error", "top-level-error", "deleted"),
    *("held", "excluded", "robots", "skipped", "pending"),
)
TABLE_ROWS = 1000
_COUNTS = "found", "added", "updated", "unchanged", "deleted", "warnings", "errors"

csv_option = click.option("--csv", "as_csv", is_flag=True, help="Answer in CSV.")
source_option = click.option("--source", metavar="NAME", help="Only this source.")
limit_option = click.option("--limit", type=click.IntRange(0, 1 << 40), metavar="N", help="Rows.")


@click.command()
@catalogs_option
@source_option
@click.option(
    "--level",
    "levels",
    type=click.Choice(LEVELS),
    multiple=True,
    help="Only this level; repeatable. Default: warnings, errors and held deletions.",
)
@click.option("--all", "everything", is_flag=True, help="Every level.")
@click.option("--host", help="Only this host.")
@click.option("--address", metavar="TEXT", help="Only addresses that contain this.")
@click.option("--message", metavar="TEXT", help="Only messages that contain this.")
@click.option("--crawl", type=click.IntRange(0, 1 << 40), metavar="N", help="Only this crawl's.")
@click.option("--by", type=click.Choice(["source", "host", "message", "crawl"]), help="Count by.")
@click.option("--history", is_flag=True, help="List the crawls; with --all, notified ones too.")
@limit_option
@csv_option
@json_option
@home_option
def log(
    catalogs: tuple[str, ...],
    levels: tuple[Any, ...],
    everything: bool,
    by: Any,
    history: bool,
    limit: int | None,
    as_csv: bool,
    as_json: bool,
    **filters: Any,
) -> None:
    """Show what happened to each address, with cause and remedy."""
    from stook.crawl import PROBLEMS, LogFilter
    from stook_server.operations.log import crawl_history, crawl_log, log_summary

    _check_format(as_csv, as_json)
    home = open_home()
    if history:
        runs = crawl_history(home, catalogs, filters["source"], notified=everything)
        runs = _last([run for run in runs if filters["crawl"] in (None, run.number)], limit)
        say_json(runs) if as_json else _show_history(runs, as_csv)
        return
    wanted = LogFilter(outcomes=levels or (LEVELS if everything else PROBLEMS), **filters)
    if by:
        groups = log_summary(home, wanted, by, catalogs)[:limit]
        say_json(groups) if as_json else _show_groups(by, groups, as_csv)
    elif as_json:
        say_json(list(crawl_log(home, wanted, catalogs, limit=limit)))
    elif as_csv:
        fields = "time", "source", "crawl", "outcome", "url", "message", "remedy"
        say_csv(fields, _cells(crawl_log(home, wanted, catalogs, limit=limit), fields))
    else:
        rows = TABLE_ROWS if limit is None else limit
        records = list(crawl_log(home, wanted, catalogs, limit=rows + 1))
        _show_records(records[:rows])
        if len(records) > rows:
            note("There are more: give a higher --limit, or --csv for all.")
        elif not records:
            narrowed = levels or everything or any(filters[k] for k in filters if k != "source")
            note("Nothing matches." if narrowed else "No warnings and no errors.")


def _check_format(as_csv: bool, as_json: bool) -> None:
    if as_csv and as_json:
        raise UsageError("give --csv or --json, not both")


def _last(rows: list[Any], limit: int | None) -> list[Any]:
    return rows if limit is None else rows[max(0, len(rows) - limit) :]


def _cells(rows: Iterable[object], fields: Sequence[str]) -> Iterable[list[object]]:
    return ([getattr(row, field) for field in fields] for row in rows)


def _show_records(records: Sequence[Record]) -> None:
    rows = [
        (
            Styled(minute(record.time), "faint"),
            record.source,
            Styled(record.outcome, OUTCOME_STYLES.get(record.outcome, "")),
            ": ".join(filter(None, [readable_address(record.url), record.message]))
            + (f"; {record.remedy}" if record.remedy else ""),
        )
        for record in records
    ]
    if rows:
        say_table(("Time", "Source", "Level", "Address, cause and remedy"), rows)


def _show_groups(by: str, groups: Sequence[Group], as_csv: bool) -> None:
    levels: list[Any] = [each for each in LEVELS if any(each in g.outcomes for g in groups)]
    counts = {group.value: [group.outcomes.get(level, 0) for level in levels] for group in groups}
    if as_csv:
        say_csv([by, *levels], ([value, *numbers] for value, numbers in counts.items()))
    else:
        rows = [[*(f"{n:,}" for n in numbers), value or "-"] for value, numbers in counts.items()]
        say_table([*levels, by], rows, levels)


def _show_history(runs: Sequence[Run], as_csv: bool) -> None:
    counts = [[getattr(run.tally, key) if run.tally else 0 for key in _COUNTS] for run in runs]
    if as_csv:
        fields = "number", "source", "kind", "state", "started", "ended"
        say_csv(fields + _COUNTS, map(list.__add__, _cells(runs, fields), counts))
        return
    numbers = ["Crawl", "Seconds", *map(str.capitalize, _COUNTS)]
    rows = [
        [
            *(str(run.number), run.source, run.kind, run.state, minute(run.started)),
            f"{(run.ended - run.started).total_seconds():,.1f}" if run.ended else "",
            *(f"{count:,}" for count in tally),
        ]
        for run, tally in zip(runs, counts, strict=True)
    ]
    say_table(["Crawl", "Source", "Kind", "State", "Started", *numbers[1:]], rows, numbers)


@click.command()
@source_option
@click.option("--level", type=click.Choice(["info", "notice", "error"]), help="Only this level.")
@limit_option
@csv_option
@json_option
@home_option
def events(
    source: str | None, level: str | None, limit: int | None, as_csv: bool, as_json: bool
) -> None:
    """Show when crawls started and ended, and what went wrong."""
    from stook_server.operations.events import read_events

    _check_format(as_csv, as_json)
    found = [event for event in read_events(open_home(), source) if level in (None, event.level)]
    found = _last(found, TABLE_ROWS if limit is None and not (as_csv or as_json) else limit)
    if as_json:
        say_json(found)
    elif as_csv:
        fields = "time", "level", "source", "message"
        say_csv(fields, _cells(found, fields))
    elif found:
        rows = [
            (
                Styled(minute(event.time), "faint"),
                Styled(event.level, OUTCOME_STYLES.get(event.level, "")),
                event.source or "",
                event.message,
            )
            for event in found
        ]
        say_table(("Time", "Level", "Source", "Event"), rows)
    else:
        note("No events.")
