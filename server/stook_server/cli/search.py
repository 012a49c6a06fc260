"""stook search"""

import re

import click

from stook_server.cli.hits import show_results
from stook_server.cli.options import catalogs_option, home_option, json_option, open_home
from stook_server.cli.terminal import note, say_json
from stook_server.operations.searching import searcher_for, viewer_for


class _QueryCommand(click.Command):
    """Takes -word as part of the query, and still refuses a mistyped --option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = [name for parameter in self.get_params(ctx) for name in parameter.opts]
        for argument in args[: args.index("--")] if "--" in args else args:
            name = argument.partition("=")[0]
            if re.fullmatch(r"--\w\S*", name) and name not in known:
                raise click.NoSuchOption(name, possibilities=known, ctx=ctx)
        return super().parse_args(ctx, ["--help"] if args == ["-h"] else args)


# It has no short option, because click would find that letter inside -word.
@click.command(
    cls=_QueryCommand,
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
)
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@catalogs_option
@click.option(
    "--as",
    "who",
    metavar="WHO",
    multiple=True,
    help="Show what this principal would get, such as user:ana, group:hr, uid:1000 or anyone. "
    "Repeated, it makes one viewer. Default: everything.",
)
@click.option("--any", "any_word", is_flag=True, help="Plain words, of which any may occur.")
@click.option("--limit", metavar="N", type=int, default=10, help="Hits to show. Default: 10.")
@click.option("--offset", metavar="N", type=int, default=0, help="Hits to skip.")
@json_option
@home_option
def search(
    words: tuple[str, ...],
    catalogs: tuple[str, ...],
    who: tuple[str, ...],
    any_word: bool,
    limit: int,
    offset: int,
    as_json: bool,
) -> None:
    """Search the catalogs.

    \b
      stook search annual leave        both words, in any form
      stook search '"annual leave"'    the phrase
      stook search 'budget*' -draft    a prefix, and not a word
      stook search '(pay OR salary) AND NOT 2019'
    """
    viewer = viewer_for(who)
    home = open_home()
    results = searcher_for(home, catalogs).search(
        " ".join(words),
        viewer=viewer,
        limit=limit,
        offset=offset,
        match="any" if any_word else "all",
    )
    searched = home.chosen_catalogs(catalogs)
    if as_json:
        say_json(results.to_dict())
    else:
        show_results(results, offset, name_catalogs=len(searched) > 1)
    if not searched:
        note(f"There is no catalog in {home.path} yet. Make one with `stook crawl FOLDER`.")
