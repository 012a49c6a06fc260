"""Acting on feedback and registered addresses."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

from stook.access import principal
from stook.errors import UsageError
from stook_server.home import Home
from stook_server.inbox import Inbox, Message, crawlable_address
from stook_server.names import DEFAULT_CATALOG, check_name, name_for
from stook_server.operations.coverage import coverages
from stook_server.settings.editor import edit_settings

NIGHTLY = "0 2 * * *"


def approve(
    home: Home,
    number: int,
    *,
    catalog: str | None = None,
    readers: Sequence[str] = (),
    reply: str | None = None,
) -> Message:
    """Makes the address a source that has no account and is crawled nightly.

    An address that a source covers already stays with it: a new one could undo its `readers`.
    """
    inbox = Inbox(home)
    address = crawlable_address(_registration(inbox, number).address or "")
    feeds = DEFAULT_CATALOG if catalog is None else check_name(catalog, "catalog")
    table = {"catalog": feeds, "start": [address], "schedule": {"incremental": NIGHTLY}}
    if wanted := sorted(map(principal, readers)):
        table["readers"] = wanted
    with edit_settings(home) as draft:
        sources = draft.settings.sources
        covering = (each.name for each in coverages(home, draft.settings) if each.reaches(address))
        if (name := next(covering, None)) is None:
            name = name_for(PurePosixPath(_site_of(address)), sources)
            draft.add("sources", {name: table})
        elif catalog not in (None, sources[name].catalog) or (
            wanted and wanted != sorted(map(principal, sources[name].readers or ()))
        ):
            raise UsageError(
                f"the source {name!r} covers {address} already, for another catalog or other "
                "readers; approve it without them, or change that source"
            )
    return inbox.settle(number, "approved", name, reply)


def reject(home: Home, number: int, reply: str | None = None) -> Message:
    inbox = Inbox(home)
    _registration(inbox, number)
    return inbox.settle(number, "rejected", reply=reply)


def mark_read(home: Home, numbers: Sequence[int]) -> list[Message]:
    inbox = Inbox(home)
    for number in numbers:
        if inbox.get(number).kind != "feedback":
            raise UsageError(f"message {number} is a registration; approve it or reject it")
    return [inbox.settle(number, "read") for number in numbers]


def _registration(inbox: Inbox, number: int) -> Message:
    message = inbox.get(number)
    if message.kind != "registration":
        raise UsageError(f"message {number} is feedback; `stook inbox done {number}` files it")
    if message.state == "approved":
        raise UsageError(f"message {number} was approved, and is the source {message.source!r}")
    return message


def _site_of(address: str) -> str:
    """For https://wiki.example.org/team/: wiki.example.org team."""
    host, _, path = address.partition("://")[2].partition("?")[0].partition("/")
    return f"{host} {unquote(path.partition('/')[0])}".replace("/", " ")
