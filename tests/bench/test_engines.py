"""Every way of every engine, held to a plain loop on a small workload."""

import random
from importlib.util import find_spec
from pathlib import Path

import platformdirs
import pytest
from click.testing import CliRunner

from bench import running
from bench.__main__ import main
from bench.engines import LABELS, SUBJECT, engine
from bench.engines.model import MODES, TOP, Task
from bench.files import save, save_lines
from bench.workload import Workload, permissions
from bench.workload.corpus import Passage
from bench.workload.queries import QueryClass, tokens

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="the meters are Linux's")

PEERS = platformdirs.user_cache_path("stook-bench")
needs_peers = pytest.mark.skipif(
    not (find_spec("tantivy") and find_spec("matplotlib") and (PEERS / "lucene.jar").exists()),
    reason="the peers are installed by `make bench`",
)
WORDS = ["Red", "fox_den", "fox.", "foxes", "or", "not", "x²", "x", "éfox", "a.b", "hen", "fox1"]
CLASSES = [
    QueryClass("term", "term", [["fox"], ["x"], ["absent"]]),
    QueryClass("and", "and", [["red", "den", "b"], ["fox", "or", "not", "fox"]]),
    QueryClass("or", "or", [["hen", "absent"], ["or", "not", "red"]]),
    QueryClass("phrase", "phrase", [["red", "fox", "den"], ["fox", "fox"]]),
    QueryClass("prefix", "prefix", [["fox"], ["abs"]]),
]


def matches(op, terms, words):
    return {
        "or": any(term in words for term in terms),
        "phrase": f" {' '.join(terms)} " in f" {' '.join(words)} ",
        "prefix": any(word.startswith(terms[0]) for word in words),
    }.get(op, all(term in words for term in terms))


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    small, rng = Workload(tmp_path_factory.mktemp("bench")), random.Random(0)
    bodies = (" ".join(rng.choices(WORDS, k=4)) for _ in range(3000))
    passages = (Passage(f"https://bench.invalid/a/{n}", body) for n, body in enumerate(bodies))
    save_lines(small.corpus_file, passages)
    save(small.permissions_file, permissions.drawn(3000))
    save(small.queries_file, CLASSES)
    for name in "jdk", "lucene.jar":
        (small.data / name).symlink_to(PEERS / name)
    return small


@pytest.mark.parametrize(
    "name", [n if n == SUBJECT else pytest.param(n, marks=needs_peers) for n in LABELS]
)
def test_every_way_finds_what_a_plain_loop_finds(workload, name):
    running.build(workload, name, "test")
    passages = [tokens(passage.body) for passage in workload.passages()]
    runs = workload.permissions.visible_runs("u200")
    trimmed = [words for start, end in runs for words in passages[start:end]]
    for user, visible in {"none": passages, "u200": trimmed}.items():
        with engine(name).session(workload, workload.indexes / name, user) as session:
            for query_class in CLASSES:
                op, queries = query_class.op, query_class.queries
                totals = [sum(matches(op, terms, words) for words in visible) for terms in queries]
                for mode in MODES:
                    expected = [min(n, TOP) for n in totals] if mode == "top10" else totals
                    for way in session.ways(op, mode):
                        task = Task(op, mode, way, queries)
                        assert session.found(task) == expected, (user, task)


def test_a_narrowed_run_prints_and_leaves_the_docs_alone(workload, tmp_path):
    options = ["--engines=stook", "--users=u10", "--modes=count", "--classes=or, prefix"]
    result = CliRunner().invoke(main, [f"--data={workload.data}", f"--docs={tmp_path}", *options])
    assert result.exit_code == 0, result.output
    assert "| Count, user in 10 groups |" in result.output
    assert "NOT FROM ONE RUN" in result.output
    assert not any(tmp_path.iterdir())


def test_an_unknown_name_is_refused_with_the_known_ones(tmp_path):
    result = CliRunner().invoke(main, [f"--data={tmp_path}", "--modes=top10,top5"])
    assert result.exit_code == 2
    assert "--modes takes top10, top10_count, count, not 'top5'" in result.output


@needs_peers
def test_a_full_run_writes_the_tables_and_the_chart(workload, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.engines.lucene.WARM_UP_SECONDS", 0)
    monkeypatch.setattr("bench.__main__.USUAL_USERS", "u200")
    result = CliRunner().invoke(main, [f"--data={workload.data}", f"--docs={tmp_path}"])
    assert result.exit_code == 0, result.output
    page = " ".join((tmp_path / "performance.md").read_text().split())
    assert "3,000 passages and 11 queries in 5 classes" in page
    assert "game_and, game_or, game_phrase are left out" in page
    assert "Top 10, user in 200 groups" in (tmp_path / "performance.svg").read_text()
