"""stook why, stook hide, stook unhide and stook mapping"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from stook_server.cli.options import catalogs_option, home_option, json_option, open_home
from stook_server.cli.terminal import Styled, note, readable_address, say, say_json, say_table

if TYPE_CHECKING:
    from stook_server.operations.hiding import Hidden


@click.command()
@click.argument("target", metavar="PATH_OR_URL")
@click.option("--as", "who", metavar="WHO", multiple=True, help="For this viewer; repeatable.")
@click.option("--query", help="For this query.")
@catalogs_option
@json_option
@home_option
def why(
    target: str, who: tuple[str, ...], query: str | None, catalogs: tuple[str, ...], as_json: bool
) -> None:
    """Explain why a document is, or is not, found."""
    from stook_server.operations import why as explaining
    from stook_server.operations.searching import viewer_for

    home = open_home()
    answer = explaining.why(home, target, viewer_for(who, home), query, catalogs)
    if as_json:
        say_json(answer)
    else:
        say(Styled(readable_address(answer.url), "address"))
        say(Styled(f"{answer.reason}: ", "good" if answer.findable else "error"), answer.detail)


@click.command()
@click.argument("target", metavar="[PATH_OR_URL]", required=False)
@click.option("--prefix", is_flag=True, help="All that begins with it, as with a closing star.")
@json_option
@home_option
def hide(target: str | None, prefix: bool, as_json: bool) -> None:
    """Keep an address or a folder out of all results, or list what is hidden."""
    from stook_server.operations import hiding

    if target is None:
        _show(hiding.list_hidden(open_home()), "", as_json)
        return
    entries = hiding.hide(home := open_home(), target, prefix)
    _show(entries, "Hidden: ", as_json)
    if not entries[0].prefix and not hiding.is_known(home, entries):
        note(Styled("warning: ", "warning"), "no document has just this address at present")


@click.command()
@click.argument("target", metavar="PATH_OR_URL")
@click.option("--prefix", is_flag=True, hidden=True, expose_value=False)
@json_option
@home_option
def unhide(target: str, as_json: bool) -> None:
    """Undo `stook hide`."""
    from stook_server.operations import hiding

    _show(hiding.unhide(open_home(), target), "No longer hidden: ", as_json)


def _show(entries: Sequence[Hidden], lead: str, as_json: bool) -> None:
    if as_json:
        say_json(entries)
        return
    for entry in entries:
        say(lead, readable_address(entry.url), "*" if entry.prefix else "")
    if not entries:
        note("Nothing is hidden.")


@click.group()
@home_option
def mapping() -> None:
    """Show results under other addresses than were crawled."""


@mapping.command("list")
@json_option
@home_option
def list_(as_json: bool) -> None:
    """List the mappings."""
    mappings = open_home().settings().mappings
    if as_json:
        say_json(mappings)
    else:
        say_table(("From", "To"), [(each.from_, each.to) for each in mappings])


@mapping.command()
@click.argument("file")
@click.option("--host", help="The name of sites that state none. Default: this machine's.")
@click.option("--dry-run", is_flag=True, help="Show them, and save nothing.")
@json_option
@home_option
def derive(file: str, host: str | None, dry_run: bool, as_json: bool) -> None:
    """Add a mapping for each folder that nginx or Apache serves.

    FILE is the server's configuration, such as /etc/nginx/nginx.conf.
    """
    from pathlib import Path

    from stook_server.operations.mappings import derive_mappings

    derived = derive_mappings(open_home(), Path(file), host=host, save=not dry_run)
    if as_json:
        say_json(derived)
        return
    for sentence in derived.skipped:
        note(f"Skipped: {sentence}.")
    if derived.added:
        say_table(("From", "To"), [(each["from"], each["to"]) for each in derived.added])
    note(f"{'Would add' if dry_run else 'Added'} {len(derived.added):,} to stook.toml.")
