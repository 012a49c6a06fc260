"""stook: search that shows each person only what they may read."""

from stook.access import UNRESTRICTED, Access, Viewer
from stook.catalog import Catalog, Searcher
from stook.document import Document
from stook.errors import (
    CatalogError,
    DamageError,
    DeadlineError,
    DocumentError,
    Error,
    FormatError,
    QueryError,
    UsageError,
)
from stook.index.check import check
from stook.search.results import Hit, Results
from stook.wire import connect, connect_async

__all__ = [
    "UNRESTRICTED",
    "Access",
    "Catalog",
    "CatalogError",
    "DamageError",
    "DeadlineError",
    "Document",
    "DocumentError",
    "Error",
    "FormatError",
    "Hit",
    "QueryError",
    "Results",
    "Searcher",
    "UsageError",
    "Viewer",
    "check",
    "connect",
    "connect_async",
]
