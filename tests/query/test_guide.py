"""Runs the examples of docs/queries.md and docs/tuning.md."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

import stook
from query.shelf import Shelf
from stook_server.operations.searching import apply_to
from stook_server.settings import read_settings

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = (DOCS / "queries.md").read_text()


def rows(text: str, width: int) -> list[list[str]]:
    lines = (line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| `"))
    return [[cell.replace(r"\|", "|") for cell in cells] for cells in lines if len(cells) == width]


EXAMPLES = [
    (dialect, query, found.replace(",", ""))
    for dialect, text in zip(("kql", "classic"), GUIDE.split("## The classic"), strict=True)
    for queries, _, found in rows(text, 3)
    for query in re.findall("`(.+?)`", queries)
]


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    documents = {
        Path(path.strip("`")).stem: {
            "url": "file://" + path.strip("`"),
            "title": title,
            "author": author,
            "size": int(size),
            "modified": datetime.fromisoformat(modified),
            "body": body,
        }
        for path, title, author, size, modified, body in rows(GUIDE, 6)
    }
    return Shelf(tmp_path_factory.mktemp("guide"), documents)


def test_every_row_is_an_example():
    assert len(rows(GUIDE, 3)) + len(rows(GUIDE, 6)) == GUIDE.count("\n| `") > 30


@pytest.mark.parametrize(("dialect", "query", "expected"), EXAMPLES)
def test_an_example_finds_what_the_guide_says(shelf, monkeypatch, dialect, query, expected):
    monkeypatch.setattr("stook.query.dates.now", lambda: datetime(2026, 3, 10, 12, tzinfo=UTC))
    assert shelf.found(query, dialect=dialect, timezone="UTC") == expected


@pytest.mark.parametrize(
    "example", re.findall(r"```toml\n(.*?)```", (DOCS / "tuning.md").read_text(), re.DOTALL)
)
def test_a_catalog_takes_the_settings_of_the_manual(tmp_path, example):
    (tmp_path / "stook.toml").write_text(example)
    catalog = stook.Catalog.create(tmp_path / "paris")
    apply_to(catalog, read_settings(tmp_path / "stook.toml"))
    assert catalog.configuration != stook.Configuration()
