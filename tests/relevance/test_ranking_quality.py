"""Default ranking, held to the best keyword engine's nDCG@10 on three judged collections."""

from math import log2
from pathlib import Path
from statistics import fmean

import pytest

from bench.files import BenchError
from bench.relevance.judged import Collection, collections_in, ndcg
from bench.relevance.rankers import by_stook

JUDGED = Path(__file__).parents[3] / "shared" / "relevance"
# bm25s with its longer stop list, which is the best of the keyword engines on all three.
BEST_PEER = {"cranfield": 0.374, "cisi": 0.419, "cacm": 0.510}


@pytest.fixture(scope="module")
def scores():
    if not JUDGED.is_dir():
        pytest.skip("../shared/relevance is absent")
    return {one.name: one.score(by_stook(one)) for one in collections_in(JUDGED)}


@pytest.mark.parametrize("name", BEST_PEER)
def test_no_collection_is_more_than_a_hundredth_below_the_best_peer(scores, name):
    assert scores[name] >= BEST_PEER[name] - 0.01


def test_the_average_is_two_percent_above_the_best_peer(scores):
    assert fmean(scores[name] / best for name, best in BEST_PEER.items()) >= 1.02


def test_ndcg_discounts_by_rank_and_stops_at_ten():
    grades = {"a": 3, "b": 1, "c": 0}
    assert ndcg(["a", "b"], grades) == 1
    assert ndcg(["b", "x", "a"], grades) == pytest.approx((1 + 3 / 2) / (3 + 1 / log2(3)))
    assert ndcg([*"0123456789", "a"], grades) == ndcg(["c"], {"c": 0}) == 0


def test_a_collection_is_scored_on_its_judged_queries(tmp_path):
    files = {
        "corpus.jsonl": '{"_id":"d1","title":"Owls","text":""}\n{"_id":"d2","text":"elk"}\n\n',
        "queries.jsonl": "".join(f'{{"_id":"{q}","text":"{q}"}}\n' for q in ("owl", "elk", "hen")),
        "qrels.tsv": "query-id\tcorpus-id\tscore\nowl\td1\t2\nelk\td1\t1\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8-sig", newline="\r\n")
    [collection] = collections_in(tmp_path)
    assert collection.score(by_stook(collection)) == 0.5

    (tmp_path / "qrels.tsv").unlink()
    with pytest.raises(BenchError, match=r"qrels\.tsv"):
        Collection.read(tmp_path)
