"""A small catalog whose documents are known by short names."""

from pathlib import Path
from typing import Any

import pytest

import stook


class Shelf:
    """A document is its body, or a dict of its fields."""

    def __init__(
        self, path: Path, documents: dict[str, str | dict[str, Any]], **configuration: Any
    ) -> None:
        self.catalog = stook.Catalog.create(path / "shelf")
        self.catalog.configure(stook.Configuration(**configuration))
        self.urls = {}
        with self.catalog.writer() as writer:
            for name, given in documents.items():
                fields = {"body": given} if isinstance(given, str) else given
                document = stook.Document(**{"url": f"https://shelf.test/?{name}"} | fields)
                self.urls[name] = document.url
                writer.add(document)

    def names(self, hits: list[stook.Hit]) -> str:
        names = {url: name for name, url in self.urls.items()}
        return " ".join(names[hit.address] for hit in hits)

    def ranked(self, query: str, **options: Any) -> str:
        return self.names(self.catalog.search(query, **{"limit": 100} | options).hits)

    def found(self, query: str, **options: Any) -> str:
        return " ".join(sorted(self.ranked(query, **options).split()))

    def refused(self, query: str, **options: Any) -> tuple[str, str]:
        """The cause, and the query from where the error points."""
        with pytest.raises(stook.errors.QueryError) as caught:
            self.catalog.search(query, **options)
        return caught.value.cause, caught.value.query[caught.value.position :]


def cases(table: str) -> pytest.MarkDecorator:
    """Lines of `query => expected`."""
    rows = [line.rpartition("=>") for line in table.strip().splitlines()]
    pairs = [(query.strip(), expected.strip()) for query, _, expected in rows]
    return pytest.mark.parametrize(("query", "expected"), pairs)
