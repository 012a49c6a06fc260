"""Three chunks of documents, with words at each size where a container changes kind or ends."""

import random
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyroaring import BitMap

import stook
from naive import engine
from naive.compare import assert_same, queries

CHUNK = 65536
DOCUMENTS = 2 * CHUNK + 700
EDGES = [0, 63, 64, CHUNK - 1, CHUNK, 2 * CHUNK - 1, 2 * CHUNK, DOCUMENTS - 1]
SIZES = [1, 31, 32, 33, 47, 48, 255, 256, 257, 511, 512, 2047, 2048, 2049, 4097, 30000]
WORDS = [f"w{size}x" for size in SIZES] + ["edge", "full", "late", "absent"]
VIEWERS = [stook.UNRESTRICTED, stook.Viewer(["group:0"]), stook.Viewer(["group:1", "group:2"])]


def make_postings(chance):
    postings = {"edge": BitMap(EDGES), "full": BitMap(range(CHUNK, 2 * CHUNK))}
    postings["late"] = BitMap(range(2 * CHUNK - 3000, DOCUMENTS))
    for size in SIZES:
        # Half of them crowd together, so that rare words meet.
        crowded = chance.sample(range(CHUNK, CHUNK + 2 * size + 50), size)
        postings[f"w{size}x"] = BitMap(chance.sample(range(CHUNK), size) + crowded)
    return postings


def make_documents(postings, chance):
    bodies = [[] for _ in range(DOCUMENTS)]
    for word, docs in postings.items():
        for doc in docs:
            bodies[doc] += [word] * chance.choice([1] * 400 + [2] * 80 + [3, 5, 9, 20])
    accesses = [stook.Access.of(allow=[f"group:{number}"]) for number in (0, 1, 1, 2, 2, 2)]
    access = accesses[0]
    for doc, body in enumerate(bodies):
        # One group's documents are longer, so its mean length is not the segment's.
        access = chance.choice(accesses) if chance.random() < 0.02 else access
        body += ["pad"] * chance.randrange(9 if access is accesses[0] else 2)
        if doc % 997 == 0:
            body += ["pad"] * 300
        chance.shuffle(body)
        yield stook.Document(
            f"test://host/{doc}/",
            title=body[0] if body and doc % 41 == 0 else "",
            body=" ".join(body),
            access=access,
            modified=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=chance.randrange(3)),
        )


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The same documents left by three histories, and the naive engine's copy."""
    chance, folder = random.Random(1), tmp_path_factory.mktemp("edges")
    postings = make_postings(chance)
    documents = list(make_documents(postings, chance))
    whole = stook.Catalog.create(folder / "whole", "none")
    with whole.writer(threads=1) as writer:
        for document in documents:
            writer.add(document)
    whole.compact()

    pieces = stook.Catalog.create(folder / "pieces", "none")
    with pieces.writer(memory=48 << 20) as writer:
        for number, document in enumerate(documents):
            writer.add(document)
            if number % 13 == 0:
                writer.add(stook.Document(f"test://gone/{number}", body=document.body))
                writer.delete(f"test://gone/{number}")
    renumbered = stook.Catalog.open(shutil.copytree(pieces.path, folder / "renumbered"))
    renumbered.compact()
    naive = engine.Catalog("none")
    naive.load(documents)
    return postings, naive, [whole, pieces, renumbered]


def test_the_histories_differ(corpus):
    whole, pieces, renumbered = (catalog.status() for catalog in corpus[2])
    assert (whole.segments, renumbered.segments, renumbered.deleted) == (1, 1, 0)
    assert pieces.segments > 1
    assert pieces.deleted > 0


def test_set_operations_agree_with_roaring(corpus):
    postings, _, catalogs = corpus
    for catalog in catalogs:
        for a, first in postings.items():
            for b, second in postings.items():
                counts = [
                    catalog.count(f"{a} {operator} {b}", viewer=stook.UNRESTRICTED)
                    for operator in ("AND", "OR", "NOT")
                ]
                assert counts == [len(first & second), len(first | second), len(first - second)]


@pytest.mark.parametrize("word", WORDS)
def test_each_word_ranks_as_in_the_naive_engine(corpus, word):
    assert_same(corpus[2], corpus[1], ("words", word), VIEWERS[WORDS.index(word) % 3])


@settings(max_examples=2 * settings.default.max_examples)
@given(
    queries(st.sampled_from(WORDS + WORDS[-9:-1] + ["pad"])),
    st.sampled_from(VIEWERS),
    st.sampled_from([1, 10, 10, 100]),
    st.sampled_from([0, 0, 7]),
)
def test_any_query_ranks_as_in_the_naive_engine(corpus, query, viewer, limit, offset):
    assert_same(corpus[2], corpus[1], query, viewer, limit, offset)
