"""stook crawl, and stook source"""

from __future__ import annotations

import time
from collections import Counter
from typing import TYPE_CHECKING

import click

from stook.errors import Error, UsageError
from stook_server.cli.options import (
    DONE,
    FAILED,
    WRONG_USAGE,
    command_for,
    confirmed,
    home_option,
    json_option,
    open_home,
    yes_option,
)
from stook_server.cli.progress import progress_bar
from stook_server.cli.tables import record_line, show_sources
from stook_server.cli.terminal import Styled, complain, counted, note, say, say_json

if TYPE_CHECKING:
    from stook.crawl import Event, Tally
    from stook_server.home import Home

SHOWN_OF_EACH_KIND = 20


@click.command()
@click.argument("targets", metavar="[PATH_OR_URL]...", nargs=-1)
@click.option("--catalog", metavar="NAME", help="The catalog to feed. Default: main.")
@click.option("--source", metavar="NAME", help="The source to crawl, or to put the targets in.")
@click.option("--full", is_flag=True, help="Read every file again, changed or not.")
@click.option(
    "--confirm-deletions",
    is_flag=True,
    help="Let the documents of a missing or emptied start folder go.",
)
@json_option
@home_option
def crawl(
    targets: tuple[str, ...],
    catalog: str | None,
    source: str | None,
    full: bool,
    confirm_deletions: bool,
    as_json: bool,
) -> int:
    """Index folders and files, or bring them up to date.

    Each target is remembered as a source. With none, every source is crawled.
    """
    from stook.crawl import BusyError, Tally
    from stook_server.operations.crawling import add_up, chosen_sources
    from stook_server.operations.sources import remember_targets

    home = open_home()
    tallies, status = [], DONE
    if targets:
        remembered = remember_targets(home, targets, catalog=catalog, source=source)
        names = remembered.sources
        for notice in remembered.notices:
            note(notice)
        for failure in remembered.failures:
            complain(failure)
        tallies.append(Tally(errors=len(remembered.failures), failures=remembered.failures))
    elif not (names := chosen_sources(home, catalog=catalog, source=source)):
        note("There is no source to crawl yet. Add one with `stook crawl FOLDER`.")
    for name in names:
        began = time.monotonic()
        try:
            tally = _crawl_one(home, name, full, confirm_deletions)
        except BusyError as error:
            note(f"Skipped: {error}.")
        except Error as error:  # the other sources still get their turn
            complain(f"{name}: {error}")
            tallies.append(Tally(errors=1, failures=[f"{name}: {error}"]))
            status = WRONG_USAGE if isinstance(error, UsageError) else status
        else:
            tallies.append(tally)
            if not as_json:
                _show_tally(name, tally, time.monotonic() - began)
            _advise(name, tally)
    total = add_up(tallies)
    if as_json:
        say_json(total)
    if not targets:
        _point_out_leftovers(home)
    return status or (FAILED if total.failed else DONE)


def _crawl_one(home: Home, name: str, full: bool, confirm_deletions: bool) -> Tally:
    from stook.crawl import Progress
    from stook_server.operations.crawling import crawl_source

    met: Counter[str] = Counter()
    with progress_bar(f"Crawling {name}") as bar:

        def listen(event: Event) -> None:
            if isinstance(event, Progress):
                detail = f"{event.done:,} of {event.found:,}{'+' if event.listing else ''} files"
                bar.show(detail, event.done, None if event.listing else event.found)
                return
            met[event.outcome] += 1
            if met[event.outcome] <= SHOWN_OF_EACH_KIND:
                note(*record_line(event))

        tally = crawl_source(
            home, name, full=full, confirm_deletions=confirm_deletions, listener=listen
        )
    if unshown := sum(max(0, count - SHOWN_OF_EACH_KIND) for count in met.values()):
        note(f"… and {unshown:,} more; `{command_for('log', '--source', name)}` lists them all.")
    return tally


def _show_tally(name: str, tally: Tally, seconds: float) -> None:
    say(
        Styled(name, "strong"),
        f": {tally.added:,} added, {tally.updated:,} updated, {tally.unchanged:,} unchanged, ",
        f"{tally.deleted:,} deleted, ",
        Styled(counted(tally.warnings, "warning"), "warning" if tally.warnings else ""),
        ", ",
        Styled(counted(tally.errors, "error"), "error" if tally.errors else ""),
        Styled(f" ({seconds:.1f} s)", "faint"),
    )


def _advise(name: str, tally: Tally) -> None:
    if tally.skipped:
        note(f"Left to another source of this catalog: {counted(tally.skipped, 'file')}.")
    if tally.held:
        note(f"Kept {counted(tally.held, 'document')} that could not be found. If they are gone:")
        note("  ", command_for("crawl", "--source", name, "--confirm-deletions"))


def _point_out_leftovers(home: Home) -> None:
    from stook_server.operations.sources import list_sources

    wanted = home.settings().sources
    for name in {report.name: None for report in list_sources(home) if report.name not in wanted}:
        note(
            Styled("warning: ", "warning"),
            f"the source {name!r} is no longer in stook.toml, so its documents and their "
            "permissions are not kept up to date; "
            f"`{command_for('source', 'remove', name)}` removes them",
        )


@click.group()
@home_option
def source() -> None:
    """List and remove sources."""


@source.command("list")
@json_option
@home_option
def list_(as_json: bool) -> None:
    """List the sources and their last crawls."""
    from stook_server.operations.sources import list_sources

    sources = list_sources(open_home())
    (say_json if as_json else show_sources)(sources)


@source.command()
@click.argument("name")
@yes_option
@json_option
@home_option
def remove(name: str, yes: bool, as_json: bool) -> int:
    """Remove a source and its documents. The files are not touched."""
    from stook_server.operations.sources import find_source, remove_source

    home = open_home()
    find_source(home, name)
    if not confirmed(f"Remove the source {name!r} and its documents?", yes):
        return FAILED
    deleted = remove_source(home, name)
    if as_json:
        say_json({"name": name, "deleted": deleted})
    else:
        say(f"Removed the source {name} and its {counted(deleted, 'document')}.")
    return DONE
