"""The query classes: eight drawn from the corpus, and three of real queries."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

import msgspec

from bench.files import BenchError

Op = Literal["term", "and", "or", "phrase", "prefix"]

SEED = 1
SAMPLED_PASSAGES = 100_000
QUERIES_PER_CLASS = 100
MOST_DRAWS = 100_000
SHARE_OF_PASSAGES = {"term_high": (0.05, 1), "term_mid": (0.001, 0.01), "term_low": (3e-5, 2e-4)}
GAME_CLASSES: dict[str, tuple[str, Op]] = {
    "intersection": ("game_and", "and"),
    "union": ("game_or", "or"),
    "phrase": ("game_phrase", "phrase"),
}
TOKEN = re.compile(r"[^\W_]+")


class QueryClass(msgspec.Struct):
    name: str
    op: Op
    queries: list[list[str]]
    """Each query's terms, which are lower-case ASCII letters."""


class GameQuery(msgspec.Struct):
    query: str
    tags: list[str]


def tokens(body: str) -> list[str]:
    return TOKEN.findall(body.lower())


def drawn(bodies: Iterable[str], total: int) -> list[QueryClass]:
    """The eight classes, from a sample of the `total` passages."""
    rng = random.Random(SEED)
    chosen = set(rng.sample(range(total), min(total, SAMPLED_PASSAGES)))
    sample = [body for number, body in enumerate(bodies) if number in chosen]
    frequency = Counter(token for body in sample for token in set(tokens(body)))

    def term(low: float, high: float) -> Callable[[], list[str]]:
        band = sorted(word for word, n in frequency.items() if low < n / len(sample) <= high)
        return lambda: [rng.choice(band)] if band else []

    def words() -> list[str]:
        return sorted(set(filter(_is_word, tokens(rng.choice(sample)))))

    def some_words(fewest: int, most: int) -> list[str]:
        candidates, wanted = words(), rng.randint(fewest, most)
        return rng.sample(candidates, wanted) if len(candidates) >= wanted else []

    def phrase() -> list[str]:
        passage, length = tokens(rng.choice(sample)), rng.randint(2, 3)
        start = rng.randint(0, max(0, len(passage) - length))
        run = passage[start : start + length]
        return run if len(set(run)) == length else []

    def prefix() -> list[str]:
        long_words = [word for word in words() if len(word) >= 6]
        return [rng.choice(long_words)[: rng.randint(3, 5)]] if long_words else []

    return [
        *(_fill(name, "term", term(*band)) for name, band in SHARE_OF_PASSAGES.items()),
        _fill("and", "and", lambda: some_words(2, 3)),
        _fill("or", "or", lambda: some_words(2, 3)),
        _fill("or_long", "or", lambda: some_words(6, 10)),
        _fill("phrase", "phrase", phrase),
        _fill("prefix", "prefix", prefix),
    ]


def game(path: Path) -> list[QueryClass]:
    """The three classes in queries.txt of quickwit-oss/search-benchmark-game."""
    classes = {tag: QueryClass(name, op, []) for tag, (name, op) in GAME_CLASSES.items()}
    try:
        lines = msgspec.json.Decoder(GameQuery).decode_lines(path.read_text("utf-8-sig"))
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise BenchError(f"cannot read the game queries in {path}: {error}") from error
    for line in lines:
        if line.tags and line.tags[0] in classes:
            classes[line.tags[0]].queries.append(tokens(line.query))
    if empty := [tag for tag, found in classes.items() if not found.queries]:
        raise BenchError(f"{path} has no query whose first tag is {empty[0]!r}")
    return list(classes.values())


def _is_word(token: str) -> bool:
    return token.isascii() and token.isalpha()


def _fill(name: str, op: Op, draw: Callable[[], list[str]]) -> QueryClass:
    distinct: dict[tuple[str, ...], list[str]] = {}
    for _ in range(MOST_DRAWS):
        if (terms := draw()) and all(map(_is_word, terms)):
            distinct[tuple(terms)] = terms
        if len(distinct) == QUERIES_PER_CLASS:
            return QueryClass(name, op, list(distinct.values()))
    raise BenchError(f"the corpus yields only {len(distinct)} queries of the class {name}")
