"""The command line of the search benchmark."""

from collections.abc import Iterable
from pathlib import Path

import click
import platformdirs

from bench import report, running, timing
from bench.comparison import Panel, headlines
from bench.engines import LABELS, engine
from bench.engines.model import MODES
from bench.files import BenchError
from bench.results import disagreements
from bench.workload import Workload
from bench.workload.permissions import USERS

PASSES = 10
MOST_DISAGREEMENTS_SHOWN = 20


def chosen(option: str, names: str | None, known: Iterable[str]) -> list[str]:
    """Those of `known` that the comma-separated `names` list; all, if there is no list."""
    known = list(known)
    wanted = known if names is None else [name.strip() for name in names.split(",")]
    if unknown := [name for name in wanted if name not in known]:
        raise click.UsageError(f"--{option} takes {', '.join(known)}, not {unknown[0]!r}")
    return [name for name in known if name in wanted]


@click.command()
@click.option(
    "--data",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=platformdirs.user_cache_path("stook-bench"),
    show_default=True,
    help="Where the workload, the peers, the indexes and the results are kept.",
)
@click.option(
    "--game-queries",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="queries.txt of quickwit-oss/search-benchmark-game. It adds the three game classes.",
)
@click.option("--engines", metavar="LIST", help=f"Time only these of {','.join(LABELS)}.")
@click.option("--modes", metavar="LIST", help=f"Only these of {','.join(MODES)}.")
@click.option("--users", metavar="LIST", help=f"Only these of {','.join(USERS)}.")
@click.option("--classes", metavar="LIST", help="Only these query classes.")
@click.option("--passes", type=click.IntRange(1), default=PASSES, show_default=True)
@click.option("--rebuild", is_flag=True, help="Build the chosen engines' indexes again.")
@click.option(
    "--docs",
    type=click.Path(file_okay=False, path_type=Path),
    default=report.DOCS,
    help="Where a full run writes performance.md and performance.svg.  [default: docs]",
)
def main(
    data: Path,
    game_queries: Path | None,
    passes: int,
    rebuild: bool,
    docs: Path,
    **only: str | None,
) -> None:
    """Compare stook's search and indexing with Lucene's and tantivy's.

    A full run writes its report to the docs. A run narrowed by a LIST or by --passes takes the
    other engines' figures from earlier runs, and only prints.
    """
    full = passes == PASSES and all(names is None for names in only.values())
    timed = chosen("engines", only["engines"], LABELS)
    modes = chosen("modes", only["modes"], MODES)
    users = chosen("users", only["users"], USERS)
    workload = Workload(data)
    versions = {name: engine(name).version(workload) for name in timed}
    workload.prepare()
    known = {query_class.name: query_class for query_class in workload.classes(game_queries)}
    names = chosen("classes", only["classes"], known)
    plan = timing.Plan([known[name] for name in names], modes, passes)

    built = [n for n in timed if rebuild or not running.is_built(workload, n, versions[n])]
    for name in built:
        running.build(workload, name, versions[name])
    for name in timed:
        running.search(workload, name, users, plan)
    measured = {
        name: results.only(users, modes, plan.classes)
        for name in LABELS
        if (results := running.saved(workload, name))
    }

    panels = [Panel.of(measured, mode, user, names) for user in users for mode in modes]
    click.echo(report.for_terminal(measured, panels))
    if not full:
        click.echo(f"\n{report.NOT_ONE_RUN}")
    if differing := list(disagreements(measured, plan.classes)):
        shown = "\n".join(differing[:MOST_DISAGREEMENTS_SHOWN])
        raise BenchError(f"{len(differing)} hit counts differ, so the times mean nothing:\n{shown}")
    if full:
        from bench import chart

        setting = report.setting(measured, workload.permissions, plan, built)
        text = report.for_docs(measured, panels, setting, "performance.svg")
        report.write_between_markers(docs / "performance.md", text)
        chart.draw(headlines(panels), docs / "performance.svg")


if __name__ == "__main__":
    main()
