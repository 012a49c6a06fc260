"""The command-line options that the search and feature benchmarks share."""

from collections.abc import Iterable
from pathlib import Path

import click
import platformdirs

from bench.engines import LABELS
from bench.report import DOCS

data = click.option(
    "--data",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=platformdirs.user_cache_path("stook-bench"),
    show_default=True,
    help="Where the workload, the peers, the indexes and the results are kept.",
)
game_queries = click.option(
    "--game-queries",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="queries.txt of quickwit-oss/search-benchmark-game. It adds the game classes.",
)
engines = click.option("--engines", metavar="LIST", help=f"Time only these of {','.join(LABELS)}.")
classes = click.option("--classes", metavar="LIST", help="Only these query classes.")
rebuild = click.option("--rebuild", is_flag=True, help="Build the chosen engines' indexes again.")
docs = click.option(
    "--docs",
    type=click.Path(file_okay=False, path_type=Path),
    default=DOCS,
    help="The folder that the report is written to.  [default: docs]",
)


def chosen(option: str, names: str | None, known: Iterable[str]) -> list[str]:
    """Those of `known` that the comma-separated `names` list; all, if there is no list."""
    known = list(known)
    wanted = known if names is None else [name.strip() for name in names.split(",")]
    if unknown := [name for name in wanted if name not in known]:
        raise click.UsageError(f"--{option} takes {', '.join(known)}, not {unknown[0]!r}")
    return [name for name in known if name in wanted]
