"""The shapes of the API's answers, for its description. A test holds real answers to them."""

from datetime import datetime
from typing import Any

from msgspec import Struct

Spans = list[tuple[int, int]]


class Hit(Struct):
    """With `fields`, only the keys asked for. `highlights` are offsets in code points."""

    url: str = ""
    title: str = ""
    score: float = 0
    catalog: str = ""
    snippet: str = ""
    highlights: Spans = []
    filetype: str | None = None
    size: int | None = None
    modified: datetime | None = None
    author: str | None = None
    properties: dict[str, Any] = {}
    container: str | None = None
    copies: list[str] = []
    group: tuple[Any, int] | None = None
    explanation: list[dict[str, Any]] = []


class Answer(Struct):
    """`total` is exact, or null with `count=false`."""

    total: int | None
    hits: list[Hit]
    refiners: dict[str, list[tuple[Any, int]]]
    suggestion: str | None
    missing: list[str]
    best_bets: list[Hit] = []


class Total(Struct):
    total: int


class Completions(Struct):
    completions: list[str]


class Text(Struct):
    """All of a document's text, and where the query matches it."""

    hit: Hit
    text: str
    highlights: Spans


class Offer(Struct):
    """What the caller can search, and by what."""

    catalogs: list[str]
    scopes: list[str]
    sortable: list[str]
    refinable: list[str]


class Added(Struct):
    added: int


class Deleted(Struct):
    deleted: int


class Changed(Struct):
    changed: int


class Queued(Struct):
    queued: int


class Cause(Struct):
    """An error with the code `query` also has `cause`, `query` and `position`."""

    code: str
    message: str
    cause: str = ""
    query: str = ""
    position: int = 0


class Refusal(Struct):
    error: Cause
