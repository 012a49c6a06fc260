"""Random searches."""

from hypothesis import strategies as st

from naive import strategies
from naive.queries import Search
from naive.strategies import LABELS, URLS, maybe, one_of, weighted

TEXTS = [*LABELS, "lea*", "annual le*", "*"]
NUMBERS = ["-3", "0", "1", "2.5", "7", "2026", "9999", "10kb"]
DATES = ["1960", "2025", "2026", "2025-12", "2026-03", "2025-12-31", "2026-01-01"]
PLACES = [*URLS[:12], "test://host/docs", "test://HOST/docs/OLD", "test://ghost/ete", "docs", "old"]


def tagged(kind, *parts):
    return st.tuples(st.just(kind), parts[0] if len(parts) == 1 else st.tuples(*parts))


def named(names, values, signs=(":", ":", "=", "<>")):
    return tagged("is", one_of(names), one_of(signs), one_of(values))


def compared(names, values):
    ranges = [f"{low}..{high}" for low in values for high in values]
    return named(names, values, ["=", "<>", "<", "<=", ">", ">="]) | named(names, ranges, [":"])


RESTRICTIONS = st.one_of(
    named(["title", "filename"], [*strategies.COMMON_WORDS, "leave.txt", "user fi*", "*"]),
    named(["author", "team", "dept", "subject", "absent"], TEXTS),
    named(["filetype", "source", "language"], ["pdf", "TXT", "share", "wi*", "fr", "en", "*"]),
    named(["site"], ["host", "hr.host", "ghost", "h*"]),
    named(["path"], [place for place in PLACES if "%" not in place]),
    named(["done"], ["true", "no", "*"]),
    compared(["size", "price"], NUMBERS),
    compared(["modified", "created", "due"], DATES),
)
SORTS = [
    f"{name}{direction}"
    for name in ("rank", "modified", "created", "size", "title", "author", "team", "price", "due")
    for direction in ("", ":asc", ":desc")
]
FACETS = [
    *("filetype", "author", "site", "source", "language", "path", "size", "modified", "created"),
    *(
        "modified:month",
        "created:day",
        "team",
        "dept",
        "price",
        "due",
        "due:year",
        "done",
        "absent",
    ),
]


def queries(word, restriction=RESTRICTIONS):
    """Trees over the words that the strategy `word` gives."""
    few = st.lists(word, min_size=1, max_size=3)
    plain = tagged("words", word)
    quoted = tagged("quoted", few.map(" ".join))
    text = weighted(
        (6, plain),
        (1, tagged("kept", word)),
        (2, quoted),
        (1, tagged("words", few.map(lambda texts: "_".join(texts[:2])))),
        (1, tagged("prefix", st.builds(lambda text, size: text[:size], word, st.integers(1, 4)))),
        (1, tagged("prefix", few.map(lambda texts: " ".join(texts)[:-1] or texts[0]))),
    )
    synonyms = tagged("synonyms", st.lists(plain | quoted, min_size=2, max_size=3))

    def joined(children, most, kinds=("all", "side by side", "any")):
        return st.tuples(one_of(kinds), st.lists(children, min_size=2, max_size=most))

    def near(side):
        distance = one_of([0, 0, 1, 3, 8, 200])
        return st.tuples(one_of(["near", "onear"]), st.tuples(distance, side, side))

    side = weighted((5, text), (1, synonyms), (1, joined(text, 3, ["any"])))
    nearby = near(weighted((3, side), (1, near(side))))
    in_field = text | joined(text | tagged("not", text), 3) | near(text) | synonyms
    within = tagged("within", one_of(["title", "filename", "author", "subject"]), in_field)
    tree = leaf = weighted((8, text), (1, synonyms), (2, nearby), (4, restriction), (1, within))
    for _ in range(3):
        boosted = tagged("xrank", one_of([0, 0.5, 100, -2]), tree, tree)
        tree = weighted((5, leaf), (5, joined(tree, 3)), (1, tagged("not", tree)), (1, boosted))
    some = tagged("some", st.lists(plain, min_size=1, max_size=8))
    return weighted((6, tree), (1, joined(plain, 8)), (1, some))


def searches(query, viewer, restriction=RESTRICTIONS, sorts=SORTS, facets=FACETS):
    page = {"viewer": viewer, "limit": one_of([10, 1, 3, 100, 0]), "offset": one_of([0, 0, 1, 7])}
    narrowed = page | {"query": query, "filter": weighted((3, st.none()), (1, restriction))}
    sort = weighted(
        (2, st.just(())),
        (1, st.just(("modified:desc",))),
        (3, st.lists(one_of(sorts), min_size=1, max_size=3).map(tuple)),
    )
    arranged = narrowed | {
        "query": weighted((2, query), (1, st.none())),
        "sort": sort,
        "refine": st.lists(one_of(facets), max_size=3).map(tuple),
        "explain": st.booleans(),
        "timezone": maybe(["America/New_York", "Asia/Hong_Kong"]),
    }

    def search(**parts):
        return st.fixed_dictionaries(parts).map(lambda chosen: Search(**chosen))

    return weighted(
        (6, search(**narrowed)),
        (1, search(**narrowed, sort=st.just(("modified:desc",)))),
        (2, search(**arranged)),
        (1, search(**arranged, fold=st.just(True))),
        (1, search(**arranged, group=one_of(facets))),
    )
