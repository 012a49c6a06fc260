import gzip
import json
import random
import string
from collections import Counter

import pytest

from bench.files import BenchError
from bench.workload import corpus, permissions, queries
from bench.workload.permissions import Folder, Permissions


@pytest.mark.parametrize(
    ("words", "lengths"), [(19, []), (20, [20]), (119, [100]), (120, [100, 20]), (200, [100, 100])]
)
def test_text_is_cut_into_hundreds_and_a_short_tail_is_dropped(words, lengths):
    assert [len(body.split()) for body in corpus.cut("word\n" * words)] == lengths


def test_only_words_over_80_characters_are_dropped():
    assert corpus.cut(f"{'a' * 80} {'b' * 81} " * 20) == [" ".join(["a" * 80] * 20)]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.html", b"<nav>menu</nav><p>one<b>two</b><script>x</script>", ["one", "two"]),
        ("a.htm", b"<p>aside<div role=main>core</div>", ["core"]),
        ("a.pod", b"=head1 <b>", ["=head1", "<b>"]),
        ("a.dict.dz", gzip.compress(b"a word"), ["a", "word"]),
    ],
    ids=["furniture", "main", "pod", "dictionary"],
)
def test_text_is_taken_from_each_kind_of_file(name, content, words):
    assert corpus.text_of(name, content).split() == words


def test_a_repeated_body_is_dropped_and_urls_end_in_digits():
    assert list(corpus.numbered([("a", ["x", "y", "x"]), ("b", ["y", "z"])])) == [
        corpus.Passage("https://bench.invalid/a/?0000000", "x"),
        corpus.Passage("https://bench.invalid/a/?0000001", "y"),
        corpus.Passage("https://bench.invalid/b/?0000002", "z"),
    ]


def test_characters_on_which_the_tokenizers_differ_become_spaces():
    [passage] = corpus.numbered([("a", ["a\u0305b soft\u00adhyphen café x²"])])
    assert passage.body == "a b soft hyphen café x²"


def test_drawn_queries_are_what_their_classes_promise():
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(30_000)]
    bodies = [
        " ".join([*rng.sample(words[:110], 12), rng.choice(words[:900]), rng.choice(words), "X_1é"])
        for _ in range(6000)
    ]
    frequency = Counter(word for body in bodies for word in set(queries.tokens(body)))
    classes = {found.name: found.queries for found in queries.drawn(bodies, len(bodies))}

    assert [len(drawn) for drawn in classes.values()] == [100] * 8
    assert all(frequency[word] > 300 for [word] in classes["term_high"])
    assert all(6 < frequency[word] <= 60 for [word] in classes["term_mid"])
    assert all(frequency[word] == 1 for [word] in classes["term_low"])
    assert {len(set(terms)) for terms in classes["or_long"]} == {6, 7, 8, 9, 10}
    assert {len(start) for [start] in classes["prefix"]} == {3, 4, 5}
    text = "\n".join(bodies).lower()
    assert all(" ".join(terms) in text for terms in classes["phrase"])
    passages = [set(queries.tokens(body)) for body in bodies]
    assert all(any(map(set(terms).issubset, passages)) for terms in classes["and"])


def test_a_corpus_too_small_for_a_class_is_refused():
    with pytest.raises(BenchError, match="only 2 queries of the class term_high"):
        queries.drawn(["two words"], 1)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_game_queries_are_sorted_by_their_first_tag(tmp_path, encoding, newline):
    lines = [
        {"query": "+red +fox", "tags": ["intersection", "union"]},
        {"query": "fox", "tags": ["term", "phrase"]},
        {"query": '"old fox"', "tags": ["phrase"]},
        {"query": "fox or hen", "tags": ["union"]},
    ]
    path = tmp_path / "queries.txt"
    path.write_text("\n".join(map(json.dumps, lines)) + "\n\n", encoding, newline=newline)
    assert queries.game(path) == [
        queries.QueryClass("game_and", "and", [["red", "fox"]]),
        queries.QueryClass("game_or", "or", [["fox", "or", "hen"]]),
        queries.QueryClass("game_phrase", "phrase", [["old", "fox"]]),
    ]


@pytest.mark.parametrize("content", [b"", b"red fox\n", b'{"query": 1}', b"\xff\xfe{"])
def test_another_file_given_as_game_queries_is_named(tmp_path, content):
    (path := tmp_path / "other.txt").write_bytes(content)
    with pytest.raises(BenchError, match=r"other\.txt"):
        queries.game(path)


def test_a_user_needs_an_allow_group_and_deny_wins():
    folders = [Folder(2, [1], []), Folder(3, [1], [2]), Folder(1, [3], []), Folder(4, [3, 2], [4])]
    drawn = Permissions(folders, {"ann": {1, 2}})
    assert drawn.visible_runs("ann") == [(0, 2), (6, 10)]
    assert drawn.share_seen("ann") == 0.6


def test_drawn_permissions_cover_the_corpus_and_users_see_their_shares():
    drawn = permissions.drawn(50_000)
    assert drawn.passages == 50_000
    assert [len(groups) for groups in drawn.users.values()] == [10, 200, 1000]
    shares = [drawn.share_seen(user) for user in drawn.users]
    assert shares == pytest.approx([0.05, 0.40, 0.75], abs=0.03)
