"""Holds the real engine to the naive one, on every instruction set."""

from contextlib import contextmanager
from itertools import product

from hypothesis import strategies as st

from naive.engine import text_of
from stook_ext import vector


@contextmanager
def instructions(name):
    before = vector.instruction_set()
    vector.use(name)
    try:
        yield
    finally:
        vector.use(before)


def assert_same(real, naive, query, viewer, limit=10, offset=0):
    expected, text = naive.search(query, viewer, limit, offset), text_of(query)
    searchers = real if isinstance(real, list) else [real]
    for real, name in product(searchers, vector.instruction_sets()):
        with instructions(name):
            for count in (True, False):
                found = real.search(text, viewer=viewer, limit=limit, offset=offset, count=count)
                assert [(hit.url, hit.score) for hit in found.hits] == expected.hits, (text, name)
                assert found.total == (expected.total if count else None), (text, name)
            assert real.count(text, viewer=viewer) == expected.total, (text, name)
    return expected


def queries(word):
    """Trees over the words that the strategy `word` gives."""
    few = st.lists(word, min_size=1, max_size=4)
    plain = word.map(lambda text: ("words", text))
    leaves = st.one_of(
        plain,
        plain,
        few.map(lambda texts: ("quoted", " ".join(texts))),
        few.map(lambda texts: ("words", "_".join(texts[:2]))),
        st.builds(lambda text, size: ("prefix", text[:size]), word, st.integers(1, 4)),
        few.map(lambda texts: ("prefix", " ".join(texts)[:-1] or texts[0])),
    )
    joiners = st.sampled_from(["all", "side by side", "any"])

    def joined(children, most):
        return st.tuples(joiners, st.lists(children, min_size=2, max_size=most))

    return joined(plain, 8) | st.recursive(
        leaves, lambda inner: joined(inner, 4) | st.tuples(st.just("not"), inner), max_leaves=8
    )
