"""Crawling the sources of stook.toml."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from stook import crawl
from stook.errors import UsageError
from stook.extract import Command, Limits
from stook_server.home import Home
from stook_server.names import unknown
from stook_server.operations.catalogs import writing_to
from stook_server.operations.sources import forget, start_addresses
from stook_server.settings import ExtractorTable, Settings


def chosen_sources(home: Home, *, catalog: str | None, source: str | None) -> list[str]:
    """Every source, or those of one catalog, or the one named."""
    settings = home.settings()
    if source is not None and source not in settings.sources:
        raise unknown("source", source, settings.sources)
    names = [
        name
        for name, table in settings.sources.items()
        if source in (None, name) and catalog in (None, table.catalog)
    ]
    if catalog is not None and not names:
        if source is not None:
            raise UsageError(f"the source {source!r} does not feed the catalog {catalog!r}")
        home.chosen_catalogs([catalog])
    return names


def crawl_source(
    home: Home,
    name: str,
    *,
    full: bool = False,
    confirm_deletions: bool = False,
    listener: Callable[[crawl.Event], object] | None = None,
) -> crawl.Tally:
    """Raises what `stook.crawl.crawl` raises."""
    settings = home.settings()
    if name not in settings.sources:
        raise unknown("source", name, settings.sources)
    target = settings.sources[name].catalog
    with writing_to(home, target, create=True) as catalog:
        tally = crawl.crawl(
            catalog,
            _for_library(home, settings, name),
            home.state_of(target),
            # Any of them may be a link that leads out of the home.
            never=[home.path, home.settings_file, *home.catalog_folders()],
            full=full,
            confirm_deletions=confirm_deletions,
            listener=listener,
        )
    if not tally.failed:
        # What it left in a catalog that it fed earlier would keep its old permissions for ever.
        for other in home.catalog_names():
            if other != target and name in crawl.status(other, home.state_of(other)):
                tally.deleted += forget(home, name, other)
    return tally


def _for_library(home: Home, settings: Settings, name: str) -> crawl.SourceSettings:
    table = settings.sources[name]
    limits = _stated(settings.limits)
    of_process = {key: limits.pop(key) for key in ("seconds", "memory") if key in limits}
    return crawl.SourceSettings(
        name=name,
        start=start_addresses(home, table),
        readers=table.readers,
        ocr=table.ocr,
        ocr_languages=table.ocr_languages,
        encoding=table.encoding,
        extractors=tuple(_command(home, each) for each in settings.extractors.values()),
        limits=Limits(**limits),
        **of_process,
        **{k: v for k, v in _stated(settings.crawler).items() if k != "crawls_at_once"},
    )


def _command(home: Home, table: ExtractorTable) -> Command:
    program, *arguments = table.command
    if "/" in program:
        program = home.locate(program)
    return Command(**_stated(msgspec.structs.replace(table, command=(program, *arguments))))


def _stated(table: msgspec.Struct) -> dict[str, Any]:
    return {key: value for key, value in msgspec.structs.asdict(table).items() if value is not None}


def add_up(tallies: Iterable[crawl.Tally]) -> crawl.Tally:
    total = crawl.Tally()
    for tally in tallies:
        for field in total.__struct_fields__:
            setattr(total, field, getattr(total, field) + getattr(tally, field))
    return total
