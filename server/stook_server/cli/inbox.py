"""stook inbox"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from stook_server.cli.options import command_for, home_option, json_option, open_home
from stook_server.cli.terminal import Styled, counted, local_time, say, say_json

if TYPE_CHECKING:
    from stook_server.inbox import Message

_reply_option = click.option("--reply", metavar="TEXT", help="Shown to whoever registered it.")


@click.group()
@home_option
def inbox() -> None:
    """Read feedback, and approve or reject registered addresses."""


@inbox.command("list")
@click.option("--all", "everything", is_flag=True, help="Also what has been dealt with.")
@json_option
@home_option
def list_(everything: bool, as_json: bool) -> None:
    """List what is waiting."""
    from stook_server.inbox import Inbox

    messages = Inbox(open_home()).messages(waiting=not everything)
    if as_json:
        say_json(messages)
        return
    for message in messages:
        _show(message)
    if not messages:
        say("Nothing is waiting.")


def _show(message: Message) -> None:
    about = f"{message.sender}, {local_time(message.received):%Y-%m-%d %H:%M}, {message.state}"
    say(Styled(f"{message.number}. {message.kind}", "strong"), "  ", Styled(about, "faint"))
    for name in "address", "query", "contact", "source", "reply":
        if value := getattr(message, name):
            say(Styled(f"   {name}: ", "faint"), value)
    for line in message.text.splitlines():
        say(Styled("   > ", "faint"), line)


@inbox.command()
@click.argument("number", type=int)
@click.option("--catalog", metavar="NAME", help="Default: main.")
@click.option(
    "--readers",
    metavar="PRINCIPAL",
    multiple=True,
    help="Who may find its pages; repeatable. Default: everyone who has signed in.",
)
@_reply_option
@json_option
@home_option
def approve(
    number: int, catalog: str | None, readers: tuple[str, ...], reply: str | None, as_json: bool
) -> None:
    """Make a registered address a source."""
    from stook_server.operations.inbox import approve

    message = approve(open_home(), number, catalog=catalog, readers=readers, reply=reply)
    if as_json:
        say_json(message)
    else:
        say(f"Approved {message.address} as the source {message.source}.")
        say(f"To crawl it now: {command_for('crawl', '--source', str(message.source))}")


@inbox.command()
@click.argument("number", type=int)
@_reply_option
@json_option
@home_option
def reject(number: int, reply: str | None, as_json: bool) -> None:
    """Turn down a registered address."""
    from stook_server.operations.inbox import reject

    message = reject(open_home(), number, reply)
    if as_json:
        say_json(message)
    else:
        say(f"Rejected {message.address}.")


@inbox.command()
@click.argument("numbers", metavar="NUMBER...", type=int, nargs=-1, required=True)
@json_option
@home_option
def done(numbers: tuple[int, ...], as_json: bool) -> None:
    """Take feedback off the list."""
    from stook_server.operations.inbox import mark_read

    messages = mark_read(open_home(), numbers)
    if as_json:
        say_json(messages)
    else:
        say(f"Marked {counted(len(messages), 'message')} as read.")
