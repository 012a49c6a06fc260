"""The load generator, on a real server."""

import pytest

from bench.files import BenchError
from bench.serving import contenders, load, report
from bench.serving.server import Server
from serving.running import office, serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(office(tmp_path_factory.mktemp("home"))) as running:
        tokens = {"none": running.token(), "hr": running.token(who=("group:hr",)), "wrong": "x"}
        yield Server(running.port, running.rpc_port, tokens, running.process.pid, 0)


@pytest.mark.parametrize("over", [contenders.over_msgpack, contenders.over_http])
def test_it_counts_answers_and_never_refusals(server, over):
    contender = over(server)
    queries = [("term", ["leave"]), ("phrase", ["unpaid", "leave"]), ("prefix", ["zebr"])]
    target = contender.target(queries, contenders.SHAPES["page"], "hr")
    assert list(map(contender.found, load.answers(target))) == [(2, 2), (1, 1), (0, 0)]
    rate = load.measure(target, 3, 0.05)
    assert rate.per_second > 0 and 0 < rate.median_ms <= rate.p99_ms
    with pytest.raises(BenchError, match="unauthorized"):
        load.measure(contender.target(queries, contenders.COUNTED, "wrong"), 3, 0.05)
    assert server.worker_megabytes() > 1


def test_the_table_replaces_only_its_own_part_of_the_page(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text(f"before\n{report.BEGIN}\nold\n{report.END}\nafter\n")
    cell = "page", "none"
    rates = {"stook": {cell: load.Rate(600, 1, 2)}, report.PEER: {cell: load.Rate(100, 3, 4)}}
    report.write(page, report.rates_table(rates))
    text = page.read_text()
    assert (text[:7], text[-6:], "old" in text) == ("before\n", "after\n", False)
    assert "6.0x" in text
