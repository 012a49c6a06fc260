"""Catalogs, sources and the crawl log, as a person reads them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stook_server.cli.terminal import (
    Part,
    Styled,
    local_time,
    readable_address,
    readable_size,
    say,
    say_table,
)

if TYPE_CHECKING:
    from stook.crawl import Record, SourceStatus
    from stook_server.operations.health import CatalogReport
    from stook_server.operations.sources import SourceReport

_OUTCOME_STYLES = {"error": "error", "warning": "warning", "held": "warning"}


def show_catalogs(catalogs: Sequence[CatalogReport]) -> None:
    if not catalogs:
        say("No catalogs yet. `stook crawl FOLDER` or `stook import FILE` makes one.")
        return
    numbers = "Documents", "Size", "Segments"
    say_table(("Catalog", *numbers, "Language"), list(map(_catalog_row, catalogs)), numbers)


def _catalog_row(catalog: CatalogReport) -> list[Part]:
    if catalog.error:
        return [catalog.name, "?", "?", "?", Styled("cannot be opened", "error")]
    size = readable_size(catalog.bytes or 0)
    documents, segments = f"{catalog.documents:,}", f"{catalog.segments:,}"
    return [catalog.name, documents, size, segments, catalog.language or ""]


def show_sources(sources: Sequence[SourceReport]) -> None:
    if not sources:
        say("No sources yet. `stook crawl FOLDER` adds one.")
        return
    numbers = "Files", "Warnings", "Errors"
    headings = "Source", "Catalog", *numbers, "Last crawl", "Start"
    say_table(headings, list(map(_source_row, sources)), numbers)


def _source_row(source: SourceReport) -> list[Part]:
    crawled = source.crawled
    counts = (crawled.files, crawled.warnings, crawled.errors) if crawled else (0, 0, 0)
    cells = (
        Styled(f"{count:,}", style if count else "")
        for count, style in zip(counts, ("", "warning", "error"), strict=True)
    )
    start = ", ".join(source.start[:3])
    if source.start[3:]:
        start += f" and {len(source.start) - 3:,} more"
    where = start or Styled("no longer in stook.toml", "warning")
    return [source.name, source.catalog, *cells, _last_crawl(crawled), where]


def _last_crawl(crawled: SourceStatus | None) -> Part:
    if crawled and crawled.running:
        return Styled("running", "good")
    if not crawled or not crawled.started:
        return "never"
    time = f"{local_time(crawled.started):%Y-%m-%d %H:%M}"
    if not crawled.tally or not crawled.ended:
        return Styled(f"{time}, cut short", "warning")
    if crawled.held:
        return Styled(f"{time}, {crawled.held:,} held", "error")
    return Styled(f"{time}, failed", "error") if crawled.tally.failed else time


def record_line(record: Record) -> list[Part]:
    outcome = Styled(f"{record.outcome}: ", _OUTCOME_STYLES.get(record.outcome, "faint"))
    return [outcome, readable_address(record.url), ": ", record.message]
