"""Acting on feedback and registered addresses."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

from stook.access import principal
from stook.errors import UsageError
from stook_server.home import Home
from stook_server.inbox import Inbox, Message, crawlable_address
from stook_server.names import DEFAULT_CATALOG, check_name, name_for
from stook_server.settings.editor import edit_settings


def approve(
    home: Home,
    number: int,
    *,
    catalog: str = DEFAULT_CATALOG,
    readers: Sequence[str] = (),
    reply: str | None = None,
) -> Message:
    """Makes the address a source. It has no account, so it gets no more than any visitor would."""
    inbox = Inbox(home)
    address = crawlable_address(_registration(inbox, number).address or "")
    table: dict[str, object] = {"catalog": check_name(catalog, "catalog"), "start": [address]}
    wanted = tuple(map(principal, readers)) or None
    if wanted:
        table["readers"] = list(wanted)
    with edit_settings(home) as draft:
        sources = draft.settings.sources
        same = (n for n, s in sources.items() if s.catalog == catalog and address in s.start)
        if (name := next(same, None)) is None:
            name = name_for(PurePosixPath(_site_of(address)), sources)
            draft.add("sources", {name: table})
        elif wanted and wanted != tuple(map(principal, sources[name].readers or ())):
            raise UsageError(f"the source {name!r} crawls {address} already, for other readers")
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
