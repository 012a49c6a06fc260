"""The command line of the search benchmark."""

from pathlib import Path

import click

from bench import options, report, running, timing
from bench.comparison import Panel, headlines
from bench.engines import LABELS
from bench.engines.model import MODES
from bench.options import chosen
from bench.results import disagreements, require_agreement
from bench.workload import Workload
from bench.workload.permissions import USERS

PASSES = 10
USUAL_USERS = "none,u200"


@click.command()
@options.data
@options.game_queries
@options.engines
@click.option("--modes", metavar="LIST", help=f"Only these of {','.join(MODES)}.")
@click.option("--users", metavar="LIST", help=f"Of {','.join(USERS)}.  [default: {USUAL_USERS}]")
@options.classes
@click.option("--passes", type=click.IntRange(1), default=PASSES, show_default=True)
@options.rebuild
@options.docs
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
    users = chosen("users", only["users"] or USUAL_USERS, USERS)
    workload = Workload(data)
    built = running.prepare(workload, timed, rebuild)
    known = {query_class.name: query_class for query_class in workload.classes(game_queries)}
    names = chosen("classes", only["classes"], known)
    plan = timing.Plan([known[name] for name in names], modes, passes)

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
    require_agreement(list(disagreements(measured, plan.classes)))
    if full:
        from bench import chart

        setting = report.setting(measured, workload.permissions, plan, built)
        text = report.for_docs(measured, panels, setting, "performance.svg")
        report.write_between_markers(docs / "performance.md", text)
        chart.draw(headlines(panels), docs / "performance.svg")


if __name__ == "__main__":
    main()
