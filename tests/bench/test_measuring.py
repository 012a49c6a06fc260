import sys
from contextlib import AbstractContextManager
from pathlib import Path

import pytest

from bench import building, report, timing
from bench.building import Build
from bench.comparison import CAVEAT, Panel
from bench.files import BenchError
from bench.results import Cell, Results, disagreements
from bench.workload.queries import QueryClass

CLASSES = [QueryClass("rare", "term", [["owl"], ["elk"]]), QueryClass("both", "and", [["a", "b"]])]


class ScriptedSession(AbstractContextManager):
    """Its way "odd" is the faster for terms, and "even" for the rest."""

    def __init__(self, nanos=1, odd_finds=7):
        self.nanos, self.odd_finds = nanos, odd_finds

    def __exit__(self, *error):
        pass

    def ways(self, op, mode):
        return ["even", "odd"]

    def found(self, task):
        return [self.odd_finds if task.way == "odd" else 7] * len(task.queries)

    def times(self, task):
        fast = (task.way == "odd") == (task.op == "term")
        return [self.nanos * (1 if fast else 2)] * len(task.queries)


def measure(session, passes):
    return timing.measure(lambda: session, "none", timing.Plan(CLASSES, ["count"], passes), 0)


def results(*cells, cpu_seconds=1.0):
    return Results("1", Build(1, 1, cpu_seconds, 10**8, 10**8), list(cells))


def test_each_class_is_timed_in_its_own_fastest_way():
    cells = measure(ScriptedSession(), passes=5)
    assert [(cell.way, cell.best_ns, len(cell.pass_ns)) for cell in cells] == [
        ("odd", [1, 1], 5),
        ("even", [1], 5),
    ]


def test_a_slow_class_stops_early_but_gets_the_fewest_passes():
    cells = measure(ScriptedSession(10**10), passes=10)
    assert [len(cell.pass_ns) for cell in cells] == [timing.FEWEST_PASSES] * 2


def test_ways_that_find_different_hits_end_the_run():
    with pytest.raises(BenchError, match="different hits"):
        measure(ScriptedSession(odd_finds=6), passes=1)


def test_each_query_keeps_its_own_best_time():
    cell = Cell("none", "count", "rare", "", [0, 0])
    for times in [1000, 9000], [5000, 3000], [9000, 9000]:
        cell.record(times)
    assert (cell.micros, cell.median_pass_micros) == (2, 5)


@pytest.mark.parametrize(
    ("user", "mode", "found", "differing"),
    [
        ("u10", "count", [25, 3], []),
        ("u10", "top10", [10, 3], []),
        ("none", "count", [99, 99], []),
        ("u10", "top10_count", [24, 3], ["owl"]),
        ("u10", "top10", [9, 4], ["owl", "elk"]),
        ("u10", "top10", [25, 3], ["owl"]),
    ],
)
def test_hit_counts_are_compared_across_engines_and_modes(user, mode, found, differing):
    engines = {
        "lucene": results(Cell("u10", "count", "rare", "", [25, 3])),
        "stook": results(Cell(user, mode, "rare", "", found)),
    }
    assert [line.split("'")[1] for line in disagreements(engines, CLASSES)] == differing


def test_ratios_are_against_the_faster_peer_of_each_class():
    def engine(rare, both, cpu_seconds):
        times = {"rare": rare, "both": both}
        cells = (Cell("none", "top10", name, "", [1], [ns], [ns]) for name, ns in times.items())
        return results(*cells, cpu_seconds=cpu_seconds)

    engines = {"stook": engine(1, 1, 5), "lucene": engine(2, 50, 40), "tantivy": engine(9, 8, 20)}
    panel = Panel.of(engines, "top10", "none", ["rare", "both"])
    text = " ".join(report.for_docs(engines, [panel], "", "chart.svg").split())
    assert "| Top 10 | 4.00× | 4.00× | rare 2.00× | both 8.00× |" in text
    assert "0.25 times the CPU time" in text
    assert CAVEAT in text


def test_a_page_keeps_its_own_text_when_the_report_is_replaced(tmp_path):
    (page := tmp_path / "page.md").write_text("before\n")
    report.write_between_markers(page, "old")
    page.write_text(page.read_text() + "after\n")
    report.write_between_markers(page, "new")
    assert (
        page.read_text() == f"before\n\n## Search\n\n{report.BEGIN}\n\nnew\n\n{report.END}\nafter\n"
    )


@pytest.mark.parametrize("text", [report.BEGIN, report.END, report.END + report.BEGIN])
def test_a_page_with_broken_markers_is_left_alone(tmp_path, text):
    (page := tmp_path / "page.md").write_text(text)
    with pytest.raises(BenchError, match="needs the line"):
        report.write_between_markers(page, "new")
    assert page.read_text() == text


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="the meters are Linux's")
def test_a_build_that_dies_is_no_result(tmp_path):
    with pytest.raises(BenchError, match="before it had indexed"):
        building.measure([sys.executable, "-c", "print('started'); input()"], tmp_path)
