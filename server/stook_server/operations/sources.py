"""Remembering, listing and removing sources."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from stook import crawl
from stook.errors import UsageError
from stook.sources import open_source
from stook.sources.local import path_from
from stook_server.causes import cause_of
from stook_server.home import Home
from stook_server.names import DEFAULT_CATALOG, check_name, name_for, unknown
from stook_server.operations.catalogs import writing_to
from stook_server.settings import SourceTable
from stook_server.settings.editor import edit_settings

_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*://|file:", re.IGNORECASE)
_LOCAL = re.compile(r"/|file:", re.IGNORECASE)


class Remembered(msgspec.Struct):
    sources: list[str] = []
    """Those that cover the targets."""
    notices: list[str] = []
    failures: list[str] = []
    """A sentence for each target that cannot be crawled, and so was not remembered."""


class SourceReport(msgspec.Struct, kw_only=True):
    name: str
    catalog: str
    start: tuple[str, ...]
    """Empty if stook.toml no longer has the source for this catalog, which keeps its documents."""
    crawled: crawl.SourceStatus | None


def start_addresses(home: Home, table: SourceTable) -> tuple[str, ...]:
    return tuple(start if _ADDRESS.match(start) else home.locate(start) for start in table.start)


def remember_targets(
    home: Home, targets: Sequence[str], *, catalog: str | None = None, source: str | None = None
) -> Remembered:
    """Find or add a source for each path or address. With `source`, all go into that one."""
    for kind, name in ("catalog", catalog), ("source", source):
        if name is not None:
            check_name(name, kind)
    open_source(targets, never=(), has_readers=False)  # refuses what no kind of source reads
    with edit_settings(home) as draft:
        tables = draft.settings.sources
        if source in tables and catalog not in (None, tables[source].catalog):
            raise UsageError(
                f"the source {source!r} feeds the catalog {tables[source].catalog!r}, not "
                f"{catalog!r}; choose another name, or change it in {home.settings_file}"
            )
        # Of two sources with the same start address, that of the default catalog comes last.
        owners = {
            root: name
            for name in sorted(tables, key=lambda name: tables[name].catalog == DEFAULT_CATALOG)
            if source in (None, name) and catalog in (None, tables[name].catalog)
            for root in _roots(home, tables[name])
        }
        result, starts = _assign(home, map(_absolute, targets), owners, set(tables), source)
        if source in tables:
            draft.extend("sources", source, "start", *starts.pop(source, ()))
        feeds = catalog or DEFAULT_CATALOG
        draft.add("sources", {name: {"catalog": feeds, "start": starts[name]} for name in starts})
    return result


def _assign(
    home: Home, paths: Iterable[Path], owners: dict[Path, str], taken: set[str], source: str | None
) -> tuple[Remembered, dict[str, list[str]]]:
    """Give each path to a source. Also returns the start addresses that each source gains."""
    result = Remembered()
    starts: dict[str, list[str]] = {}
    for path in paths:
        real = Path(os.path.realpath(path))
        # A known start address is crawled even if it is missing: that is for the crawl to judge.
        if real in owners:
            name = owners[real]
        elif obstacle := _obstacle(home, real):
            result.failures.append(f"cannot crawl {path}: {obstacle}")
            continue
        elif name := next((owners[above] for above in real.parents if above in owners), ""):
            result.notices.append(f"{path} is part of the source {name!r}, so that is crawled.")
        else:
            name = owners[real] = source or name_for(path, taken)
            taken.add(name)
            # A name that is not text can be kept only as an address.
            start = str(path) if str(path).isprintable() else path.as_uri()
            starts.setdefault(name, []).append(start)
            result.notices.append(f"Remembered {start} in the source {name!r}.")
        result.sources.append(name)
    result.sources = list(dict.fromkeys(result.sources))
    return result, starts


def _absolute(target: str) -> Path:
    """Links are kept, so that a source can follow one such as /srv/current."""
    path = Path(os.path.expanduser(path_from(target))).absolute()
    return Path(os.path.realpath(path)) if ".." in path.parts else path


def _roots(home: Home, table: SourceTable) -> list[Path]:
    local = (start for start in start_addresses(home, table) if _LOCAL.match(start))
    return [Path(os.path.realpath(path_from(start))) for start in local]


def _obstacle(home: Home, real: Path) -> str | None:
    if real.is_relative_to(os.path.realpath(home.path)):
        return "stook's own home is never crawled"
    try:
        real.stat()
    except OSError as error:
        return cause_of(error)
    return None if real.is_dir() or real.is_file() else "it is neither a folder nor a regular file"


def list_sources(home: Home) -> list[SourceReport]:
    crawled = {
        (name, catalog): status
        for catalog in home.catalog_names()
        for name, status in crawl.status(catalog, home.state_of(catalog)).items()
    }
    starts = {(name, table.catalog): table.start for name, table in home.settings().sources.items()}
    return [
        SourceReport(
            name=key[0], catalog=key[1], start=starts.get(key, ()), crawled=crawled.get(key)
        )
        for key in sorted(starts.keys() | crawled.keys())
    ]


def find_source(home: Home, name: str) -> list[SourceReport]:
    """More than one if it has documents in a catalog that it fed earlier."""
    reports = list_sources(home)
    if found := [report for report in reports if report.name == name]:
        return found
    raise unknown("source", name, (report.name for report in reports))


def remove_source(home: Home, name: str) -> int:
    """Remove its documents and then its settings. Returns how many files it had."""
    catalogs = {report.catalog for report in find_source(home, name)}
    removed = sum(forget(home, name, each) for each in home.catalog_names() if each in catalogs)
    with edit_settings(home) as draft:
        draft.drop("sources", name)
    return removed


def forget(home: Home, source: str, catalog: str) -> int:
    with writing_to(home, catalog) as opened:
        return crawl.forget(opened, source, home.state_of(catalog))
