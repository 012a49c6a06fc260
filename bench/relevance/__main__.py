"""The command line of the relevance benchmark."""

from importlib import metadata
from pathlib import Path
from statistics import fmean

import click

from bench import report
from bench.files import BenchError
from bench.relevance.judged import collections_in
from bench.relevance.rankers import PEERS, by_stook

BEGIN = "<!-- relevance benchmark: begin (written by `python -m bench.relevance`) -->"
END = "<!-- relevance benchmark: end -->"


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--write", is_flag=True, help="Put the table in docs/performance.md.")
def main(folder: Path, write: bool) -> None:
    """Compare stook's nDCG@10 with bm25s's and tantivy's.

    FOLDER, or each folder in it, holds corpus.jsonl (_id, title, text), queries.jsonl (_id, text)
    and qrels.tsv (a header, then query id, document id and grade), as BEIR's collections do.
    """
    try:
        versions = {name: metadata.version(name) for name in ("tantivy", "bm25s")}
    except metadata.PackageNotFoundError as error:
        raise BenchError(f"{error}: install the extra `bench`") from error
    rows, leads = [], []
    for collection in collections_in(folder):
        own, *peers = (collection.score(rank(collection)) for rank in (by_stook, *PEERS.values()))
        if not any(peers):
            raise BenchError(f"no peer finds a judged document in {collection.name}: check its ids")
        leads.append(own / max(peers) - 1)
        sizes = (f"{len(entries):,}" for entries in (collection.documents, collection.queries))
        scores = (f"{score:.3f}" for score in (own, *peers))
        rows.append([collection.name, *sizes, *scores, f"{leads[-1]:+.1%}"])
    header = ["nDCG@10", "Documents", "Queries", "stook", *PEERS, "Against the best peer"]
    notes = report.paragraph(
        f"On average stook scores {fmean(leads):+.1%} against the best peer of each collection.",
        'It has its default settings and `match="any"`, and gets each query as it was written.',
        f"The peers see title and text as one field. tantivy {versions['tantivy']} uses `en_stem`.",
        f"bm25s {versions['bm25s']} uses Snowball stems with its `en` stop list and k1 = 1.2, or",
        "with `en_plus` and k1 = 1.5. With a few hundred queries or fewer, a gap of 0.01 is noise.",
    )
    click.echo(text := f"{report.table(header, rows)}\n\n{notes}")
    if write:
        report.write_between_markers(report.DOCS / "performance.md", text, "Relevance", BEGIN, END)


if __name__ == "__main__":
    main()
