"""Holds the real engine to the naive one, on every instruction set."""

from contextlib import contextmanager
from itertools import product

import pytest

import stook
from naive.answers import Answer, Hit, answer
from stook_ext import vector


@contextmanager
def instructions(name):
    before = vector.instruction_set()
    vector.use(name)
    try:
        yield
    finally:
        vector.use(before)


def assert_same(searchers, snapshot, search):
    """Returns the answer."""
    expected, arguments = answer(snapshot.seen_by(search.viewer), search), search.arguments()
    for real, name in product(searchers, vector.instruction_sets()):
        with instructions(name):
            if expected is None:
                with pytest.raises(stook.UsageError, match="property"):
                    real.search(**arguments)
                continue
            for count in (True, False):
                found = real.search(**arguments, count=count)
                hits = [Hit(hit.url, hit.score, hit.copies, hit.group) for hit in found.hits]
                assert Answer(found.total, hits, found.more, found.refiners) == expected._replace(
                    total=expected.total if count else None
                ), (arguments, name)
                for hit in found.hits if search.explain else ():
                    assert sum(part["score"] for part in hit.explanation) == hit.score, arguments
            assert real.count(**search.matching()) == expected.total, (arguments, name)
    return expected
