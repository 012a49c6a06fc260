"""stook: search that shows each person only what they may read."""

from stook.access import UNRESTRICTED, Access, Viewer
from stook.catalog import Catalog, Searcher
from stook.configuration import BestBet, Configuration, Property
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
from stook.query.writing import restriction
from stook.search.hits import Hit, Preview
from stook.search.results import Results
from stook.wire import connect, connect_async

__all__ = [
    "UNRESTRICTED",
    "Access",
    "BestBet",
    "Catalog",
    "CatalogError",
    "Configuration",
    "DamageError",
    "DeadlineError",
    "Document",
    "DocumentError",
    "Error",
    "FormatError",
    "Hit",
    "Preview",
    "Property",
    "QueryError",
    "Results",
    "Searcher",
    "UsageError",
    "Viewer",
    "check",
    "connect",
    "connect_async",
    "restriction",
]
