"""The command line of the server benchmark."""

import random
from itertools import product
from pathlib import Path

import click
import platformdirs

from bench.files import BenchError, progress
from bench.report import machine, paragraph
from bench.serving import contenders, load, opensearch, report, server
from bench.serving.contenders import COUNTED, SHAPES, Contender, Queries
from bench.workload import Workload

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
CELLS = list(product(SHAPES, server.CATALOGS))
SEED = 3
SECONDS, PEER_SECONDS = 1, 5
"""For each cell in a round: enough to go through all the queries."""


def hit_counts(contender: Contender, queries: Queries) -> dict[str, tuple[int, int]]:
    return {
        f"{op} {' '.join(terms)!r} as {user}": contender.found(answer)
        for user in server.CATALOGS
        for (op, terms), answer in zip(
            queries, load.answers(contender.target(queries, COUNTED, user)), strict=True
        )
    }


def rates(
    contender: Contender, queries: Queries, connections: int, rounds: int, seconds: float
) -> dict[tuple[str, str], load.Rate]:
    """Each cell keeps its best round, so the first ones serve as a warm-up."""
    targets = {cell: contender.target(queries, SHAPES[cell[0]], cell[1]) for cell in CELLS}
    measured = []
    for _ in range(rounds):
        measured.append([load.measure(targets[cell], connections, seconds) for cell in CELLS])
        progress(f"{contender.name}: {[round(rate.per_second) for rate in measured[-1]]}")
    return dict(zip(CELLS, map(max, zip(*measured, strict=True)), strict=True))


@click.command()
@click.option(
    "--data",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=platformdirs.user_cache_path("stook-bench"),
    show_default=True,
    help="Where the workload and the indexes are kept. For root, OpenSearch goes in /var/cache.",
)
@click.option(
    "--game-queries",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="queries.txt of quickwit-oss/search-benchmark-game. It adds 901 real queries.",
)
@click.option("--connections", type=click.IntRange(1), default=64, show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=6, show_default=True)
@click.option("--rebuild", is_flag=True, help="Build stook's catalogs again.")
@click.option("--alone", is_flag=True, help="Leave OpenSearch out, for tuning.")
@click.option("--write", is_flag=True, help="Put the table in docs/performance.md.")
def main(
    data: Path,
    game_queries: Path | None,
    connections: int,
    rounds: int,
    rebuild: bool,
    alone: bool,
    write: bool,
) -> None:
    """Compare the queries a second of `stook serve` and OpenSearch, one after the other."""
    if alone and write:
        raise click.UsageError("only a run with OpenSearch can be written")
    workload = Workload(data)
    workload.prepare()
    queries = [(each.op, q) for each in workload.classes(game_queries) for q in each.queries]
    random.Random(SEED).shuffle(queries)
    counts, measured = {}, {}
    with server.running(server.prepared_home(workload, rebuild), workload) as ours:
        for contender in contenders.over_msgpack(ours), contenders.over_http(ours):
            counts[contender.name] = hit_counts(contender, queries)
            measured[contender.name] = rates(contender, queries, connections, rounds, SECONDS)
        megabytes = ours.worker_megabytes()
    if not alone:
        with opensearch.running(opensearch.default_folder(data)) as node:
            node.ensure_index(workload)
            contender = contenders.peer(node)
            counts[contender.name] = hit_counts(contender, queries)
            measured[contender.name] = rates(contender, queries, connections, rounds, PEER_SECONDS)

    text = "\n\n".join(
        [
            report.rates_table(measured),
            paragraph(
                f"stook gave its first answer {ours.ready_seconds:.2f} s after it was started, and",
                f"its largest worker held {megabytes:.0f} MB beyond mapped files.",
                f"{len(queries):,} queries on {workload.permissions.passages:,} passages, over",
                f"{connections} connections without pipelining, against OpenSearch",
                f"{opensearch.VERSION}. The trimmed user is in 200 groups and may read",
                f"{workload.permissions.share_seen('u200'):.0%} of the passages. Server and load",
                f"generator share {machine()}.",
            ),
        ]
    )
    click.echo(text)
    expected = next(iter(counts.values()))
    for name, found in counts.items():
        if differing := [query for query in expected if found[query] != expected[query]]:
            first = differing[0]
            raise BenchError(
                f"{len(differing)} hit counts of {name} differ, so the rates mean nothing: "
                f"{first} has {found[first]}, not {expected[first]}"
            )
    if write:
        report.write(PAGE, text)


if __name__ == "__main__":
    main()
