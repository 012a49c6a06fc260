"""The controls hold for a site as for a folder."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cli.driver import folder


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path):
    pages = {f"news/{name}.html": f"<p>avocet {name}" for name in "abcdefghijkl"}
    pages |= {"private/p.html": "avocet", "board/plan.html": "avocet buyout"}
    links = "".join(f'<a href="/{name}">x</a>' for name in [*pages, "broken.html"])
    others = {"index.html": links, "robots.txt": "User-agent: *\nDisallow: /private/"}
    root = folder(tmp_path / "site", pages | others | {"lone.html": "avocet"})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield root, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_preview_crawl_why_log_and_notify(cli, site):
    _, url = site
    assert len(cli.json("source", "preview", url)["added"]) == 14
    assert (cli.sources(), cli.catalogs()) == ({}, [])
    tally = cli.json("crawl", url)
    assert [tally[key] for key in ("found", "added", "excluded", "unread")] == [16, 14, 1, 1]
    for address, reason, detail in [
        (url + "news/a.html", "found", ""),
        (url + "private/p.html", "robots", "Disallow: /private/"),
        (url + "broken.html", "error", "404"),
        (url + "lone.html", "not-crawled", "no link"),
        ("http://other.example/", "outside-sources", ""),
    ]:
        answer = cli.json("why", address)
        assert answer["reason"] == reason and detail in answer["detail"], answer
    [record] = cli.json("log", "--host", "127.0.0.1")
    assert record["url"] == url + "broken.html" and record["remedy"]

    [name] = cli.sources()
    change = name, "--rule", "exclude", "*/news/*"
    assert len(cli.json("source", "preview", *change)["removed"]) == 12
    cli("source", "set", *change)
    assert cli.json("crawl")["deleted"] == 12
    assert cli.json("notify", url + "lone.html")["tally"]["added"] == 1
    assert cli.found("avocet") == ["lone.html", "plan.html"]


def test_the_brake_holds_pages_that_are_gone(cli, site):
    root, url = site
    cli("crawl", url, "--source", "site")
    (root / "news").rename(root / "old")
    for _ in range(2):
        assert cli.json("crawl", status=1)["held"] == 12
    assert len(cli.found("avocet")) == 13
    assert cli.json("crawl", "--confirm-deletions")["deleted"] == 12
    assert cli.json("why", url + "news/a.html")["reason"] == "deleted"


def test_a_restricted_part_of_a_site_belongs_to_its_own_source(cli, site):
    _, url = site
    cli("crawl", url)
    cli("source", "add", url + "board/plan.html", "--name", "board", "--readers", "group:board")
    for sources in ["--source", "board"], []:
        cli("crawl", *sources)
        assert cli.found("buyout", "--as", "user:ann") == []
        assert cli.found("buyout", "--as", "group:board") == ["plan.html"]
