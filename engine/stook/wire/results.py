"""A server's answers, with the attributes of the library's own results."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from stook.search.hits import Group


class Hit:
    """A key that was left out of `fields` raises AttributeError."""

    url: str
    title: str
    score: float
    catalog: str
    snippet: str
    filetype: str | None
    size: int | None
    author: str | None
    properties: dict[str, Any]
    """Times among them are ISO 8601 text."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_"):
            raise AttributeError(key)
        try:
            return self._values[key]
        except KeyError:
            raise AttributeError(f"this hit has no {key!r}; was it among `fields`?") from None

    @property
    def highlights(self) -> list[tuple[int, int]]:
        return _spans(self.__getattr__("highlights"))

    @property
    def modified(self) -> datetime | None:
        text = self.__getattr__("modified")
        return datetime.fromisoformat(text) if text else None

    @property
    def explanation(self) -> list[dict[str, Any]] | None:
        return self._values.get("explanation")

    @property
    def container(self) -> str | None:
        return self._values.get("container")

    @property
    def copies(self) -> list[str] | None:
        return self._values.get("copies")

    @property
    def group(self) -> Group | None:
        group = self._values.get("group")
        return Group(*group) if group else None

    def to_dict(self, fields: Sequence[str] | None = None) -> dict[str, Any]:
        return {k: value for k, value in self._values.items() if fields is None or k in fields}

    def __repr__(self) -> str:
        return f"Hit({self._values.get('url')!r}, score={self._values.get('score')})"


class Results:
    """`answer` may hold one hit more than `limit`, which shows that there are more."""

    def __init__(self, answer: dict[str, Any], limit: int, offset: int, folded: bool) -> None:
        self._answer = answer
        self.total: int | None = answer["total"]
        self.hits = [Hit(values) for values in answer["hits"][:limit]]
        self.refiners: dict[str, list[tuple[Any, int]]] = {
            name: [(value, count) for value, count in counts]
            for name, counts in answer["refiners"].items()
        }
        self.suggestion: str | None = answer["suggestion"]
        self.missing: list[str] = answer["missing"]
        self.best_bets = [Hit(values) for values in answer.get("best_bets", ())]
        counted = self.total is not None and not folded and offset + limit < self.total
        self.more = counted or len(answer["hits"]) > limit

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def to_dict(self, fields: Sequence[str] | None = None) -> dict[str, Any]:
        return self._answer | {"hits": [hit.to_dict(fields) for hit in self.hits]}

    def __repr__(self) -> str:
        return f"Results(total={self.total}, hits={self.hits})"


class Preview(NamedTuple):
    hit: Hit
    text: str
    highlights: list[tuple[int, int]]

    @classmethod
    def of(cls, answer: dict[str, Any] | None) -> "Preview | None":
        if answer is None:
            return None
        return cls(Hit(answer["hit"]), answer["text"], _spans(answer["highlights"]))


def _spans(pairs: list[list[int]]) -> list[tuple[int, int]]:
    return [(start, end) for start, end in pairs]
