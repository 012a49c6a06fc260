"""Documents a second by format, on one core: of generated documents, or of those in FOLDER."""

import statistics
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from bench import documents
from bench.files import progress
from bench.report import machine, paragraph, table, write_between_markers
from stook.extract import extract

BEGIN = "<!-- extraction benchmark: begin (written by `python -m bench.extraction --write`) -->"
END = "<!-- extraction benchmark: end -->"
PAGE = Path(__file__).parent.parent / "docs" / "performance.md"

Files = Sequence[tuple[str, bytes | Path]]


def generated(count: int) -> dict[str, Files]:
    return {
        extension: [(f"file.{extension}", data) for data in documents.generate(extension, count)]
        for extension in documents.MAKERS
    }


def found_in(folder: Path) -> Mapping[str, Files]:
    groups = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                groups[extract(file, path.name).format].append((path.name, path))
    return dict(sorted(groups.items()))


def measure(label: str, files: Files, rounds: int) -> list[str]:
    """A row of the table. The first round loads the readers, and is not counted."""
    times = []
    for _ in range(rounds + 1):
        seconds = size = characters = warned = 0
        for name, source in files:
            data = source if isinstance(source, bytes) else source.read_bytes()
            began = time.perf_counter()
            result = extract(data, name)
            seconds += time.perf_counter() - began
            size += len(data)
            characters += sum(len(each.text) for each in (result, *result.members))
            warned += bool(result.warnings)
        times.append(seconds)
    seconds, count = statistics.median(times[1:]), len(files)
    figures = count, warned, size / count / 1e3, characters / count, count / seconds
    return [label, *(f"{figure:,.0f}" for figure in figures)]


def report(groups: Mapping[str, Files], rounds: int) -> str:
    header = "Format", "Files", "With warnings", "Mean kB", "Mean characters", "Documents/s"
    return table(header, [measure(label, files, rounds) for label, files in groups.items()])


def write_to_page(page: Path, text: str) -> None:
    write_between_markers(page, text, "Extraction", BEGIN, END)


@click.command(help=__doc__)
@click.argument("folder", required=False, type=click.Path(True, file_okay=False, path_type=Path))
@click.option("--count", default=200, type=click.IntRange(1), help="Generated files a format.")
@click.option("--rounds", default=3, type=click.IntRange(1), help="The median one is reported.")
@click.option("--write", is_flag=True, help="Put the table in docs/performance.md.")
def main(folder: Path | None, count: int, rounds: int, write: bool) -> None:
    progress("Measuring extraction")
    figures = report(found_in(folder) if folder else generated(count), rounds)
    what = f"the files in `{folder.name}`" if folder else "generated documents"
    text = paragraph(f"Extraction alone, of {what}, on one core of {machine()}.") + f"\n\n{figures}"
    click.echo(text)
    if write:
        write_to_page(PAGE, text)


if __name__ == "__main__":
    main()
