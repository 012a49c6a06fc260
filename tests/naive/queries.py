"""Queries as trees of tuples, and as a person would type them.

("words" | "kept" | "quoted" | "prefix", text)
("not", query)
("all" | "side by side" | "any" | "synonyms", queries)
("some", words)                                  the whole query, for match="any"
("near" | "onear", (distance, left, right))
("xrank", (boost, left, right))
("is", (property, sign, text))
("within", (property, query))
"""

from typing import Any, NamedTuple

LEAVES = {"words": "{}", "kept": "+{}", "quoted": '"{}"', "prefix": '"{}"*'}
JOINERS = {"all": " AND ", "side by side": " ", "any": " OR "}


class Search(NamedTuple):
    query: Any
    viewer: Any = None
    limit: int = 10
    offset: int = 0
    filter: Any = None
    sort: tuple = ()
    refine: tuple = ()
    fold: bool = False
    group: Any = None
    explain: bool = False
    timezone: Any = None

    def matching(self):
        """The arguments that decide which documents match."""
        return {
            "query": text_of(self.query) if self.query else "",
            "viewer": self.viewer,
            "match": "any" if self.query and self.query[0] == "some" else "all",
            "filter": text_of(self.filter) if self.filter else None if self.query else "",
        }

    def arguments(self):
        return self._asdict() | self.matching()


def text_of(query):
    kind, inside = query
    if kind in LEAVES:
        return LEAVES[kind].format(inside)
    if kind in JOINERS:
        return f"({JOINERS[kind].join(map(text_of, inside))})"
    if kind == "not":
        return f"NOT {text_of(inside)}"
    if kind == "some":
        return " ".join(map(text_of, inside))
    if kind == "synonyms":
        return f"WORDS({' '.join(map(text_of, inside))})"
    if kind == "is":
        name, sign, text = inside
        return f'{name}{sign}"{text}"' if " " in text else name + sign + text
    if kind == "within":
        return f"{inside[0]}:({text_of(inside[1])})"
    setting, left, right = inside
    operator = f"XRANK(cb={setting})" if kind == "xrank" else f"{kind.upper()}({setting})"
    return f"({text_of(left)} {operator} {text_of(right)})"
