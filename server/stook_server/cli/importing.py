"""stook import"""

import os
import stat

import click

from stook.errors import Error
from stook_server.causes import cause_of
from stook_server.cli.options import home_option, json_option, open_home
from stook_server.cli.progress import progress_bar
from stook_server.cli.terminal import counted, say, say_json
from stook_server.names import DEFAULT_CATALOG


@click.command("import")
@click.argument("file")
@click.option("--catalog", metavar="NAME", default=DEFAULT_CATALOG, help="Default: main.")
@click.option(
    "--readers",
    metavar="PRINCIPAL",
    multiple=True,
    help='Who may read the lines that have no "allow"; repeatable.',
)
@json_option
@home_option
def import_(file: str, catalog: str, readers: tuple[str, ...], as_json: bool) -> None:
    """Add documents from JSON Lines: all of them, or none.

    FILE, or standard input for "-", has one object on each line:

    \b
      {"url": "https://hr/leave", "title": "Leave policy", "body": "…",
       "modified": "2026-03-02T09:15:00Z", "allow": ["group:staff"],
       "deny": ["user:bob"], "properties": {"category": "policy"}}
    """
    from stook_server.importing import JsonLines, LineError
    from stook_server.operations.imports import import_documents

    home = open_home()
    name = "standard input" if file == "-" else file
    try:
        stream = open(0 if file == "-" else file, "rb", closefd=file != "-")  # noqa: SIM115
    except OSError as error:
        raise Error(f"cannot read {name}: {cause_of(error)}") from None
    with stream, progress_bar(f"Importing into {catalog}") as bar:
        status = os.fstat(stream.fileno())
        size = status.st_size if stat.S_ISREG(status.st_mode) else None

        def show(count: int) -> None:
            bar.show(counted(count, "document"), stream.tell() if size else 0, size)

        try:
            count = import_documents(home, catalog, JsonLines(stream, name, readers or None), show)
        except LineError as error:
            raise Error(f"{error}. Nothing was imported.") from None
    if as_json:
        say_json({"catalog": catalog, "imported": count})
    else:
        say(f"Imported {counted(count, 'document')} into {catalog}.")
