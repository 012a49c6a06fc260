"""A test collection, and the score of a ranking against its judgments."""

import csv
from collections.abc import Iterable, Sequence
from math import log2
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import msgspec

from bench.files import BenchError

DEPTH = 10


class Entry(msgspec.Struct):
    """A document or a query."""

    id: str = msgspec.field(name="_id")
    text: str
    title: str = ""


class Collection(NamedTuple):
    name: str
    documents: list[Entry]
    queries: list[Entry]
    """Those that have judgments."""
    grades: dict[str, dict[str, int]]
    """By query, then by document."""

    @classmethod
    def read(cls, folder: Path) -> "Collection":
        def lines(name: str) -> list[str]:
            return list(filter(str.strip, (folder / name).read_text("utf-8-sig").split("\n")))

        decode = msgspec.json.Decoder(Entry).decode
        grades: dict[str, dict[str, int]] = {}
        try:
            documents = list(map(decode, lines("corpus.jsonl")))
            queries = list(map(decode, lines("queries.jsonl")))
            for query, document, grade in csv.reader(lines("qrels.tsv")[1:], delimiter="\t"):
                grades.setdefault(query, {})[document] = int(grade)
        except (OSError, ValueError) as error:
            raise BenchError(f"cannot read the collection in {folder}: {error}") from error
        if not (judged := [query for query in queries if query.id in grades]):
            raise BenchError(f"no query of {folder} is judged in its qrels.tsv")
        return cls(folder.name, documents, judged, grades)

    def score(self, rankings: Iterable[Sequence[int]]) -> float:
        """The mean nDCG@10. Each query's ranking lists places in `documents`."""
        return fmean(
            ndcg([self.documents[place].id for place in ranking], self.grades[query.id])
            for query, ranking in zip(self.queries, rankings, strict=True)
        )


def collections_in(folder: Path) -> list[Collection]:
    """The one in `folder`, or one for each of its subfolders."""
    files = sorted([*folder.glob("corpus.jsonl"), *folder.glob("*/corpus.jsonl")])
    if not files:
        raise BenchError(f"neither {folder} nor a folder in it has a corpus.jsonl")
    return [Collection.read(file.parent) for file in files]


def ndcg(ranking: Sequence[str], grades: dict[str, int]) -> float:
    """As trec_eval's ndcg_cut.10: the grade is the gain, and the unjudged gain nothing."""

    def gain(graded: list[int]) -> float:
        return sum(max(grade, 0) / log2(rank + 2) for rank, grade in enumerate(graded[:DEPTH]))

    ideal = gain(sorted(grades.values(), reverse=True))
    return gain([grades.get(document, 0) for document in ranking]) / ideal if ideal else 0.0
