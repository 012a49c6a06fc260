"""stook source, notify, log, events and mapping"""

import csv
import io
import os
from itertools import permutations

import pytest

from cli.driver import folder
from stook_server.spreadsheets import csv_line

BROKEN = b"%PDF-1.4 broken"


@pytest.fixture
def docs(tmp_path):
    files = {"a.txt": "stork", "b.log": "stork", "drafts/c.txt": "stork"}
    return folder(tmp_path / "docs", files)


def test_add_set_preview_flush(cli, docs):
    cli.configure("# mine\n")
    for _ in range(2):
        cli("source", "add", docs, "--set", "exclude_extensions=log, tmp", "--set", "ocr=no")
    assert (list(cli.sources()), cli.catalogs()) == (["docs"], [])
    assert len(cli.json("source", "preview", "docs")["added"]) == 2
    assert (cli.json("crawl")["excluded"], cli.found("stork")) == (1, ["a.txt", "c.txt"])

    change = "docs", "--unset", "exclude_extensions", "--rule", "exclude", "*/drafts/"
    saved = cli.settings.read_text()
    shown = cli("source", "preview", *change).out
    assert f"+ {docs.as_uri()}/b.log" in shown
    assert "c.txt  (the source's rule 1 (*/drafts/) excludes it)" in shown
    assert (cli.settings.read_text(), cli.found("stork")) == (saved, ["a.txt", "c.txt"])

    cli("source", "set", *change, "schedule.full=0 3 * * 0", "schedule.timezone=Asia/Tokyo")
    cli("crawl")
    assert cli.found("stork") == ["a.txt", "b.log"]
    assert cli.settings.read_text().startswith("# mine\n")
    assert cli.json("source", "list")[0]["next_crawl"].endswith("T18:00:00Z")

    assert cli.json("source", "flush", "docs") == {"name": "docs", "deleted": 2}
    assert (cli.found("stork"), cli.json("log", "--history")) == ([], [])
    assert cli.json("crawl")["added"] == 2


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        ("dept=2", "nearest known key is 'depth'"),
        ("depth=deep", "depth must be a whole number"),
        ("depth", "not KEY=VALUE"),
        ("schedule.full=weekly", "not a cron schedule"),
        ("start=gopher://host/", "cannot crawl gopher:"),
        ("readers=staff", "staff"),
    ],
)
def test_a_wrong_setting_is_not_saved(cli, docs, pair, cause):
    cli("source", "add", docs)
    saved = cli.settings.read_text()
    assert cause in cli("source", "set", "docs", "ocr=true", pair, status=2).err
    assert cli.settings.read_text() == saved


def test_shared_rules_are_cited_by_number_and_can_name_their_sources(cli, docs):
    cli.configure(f"""
        sources.docs.start = ["{docs}"]
        [[rules]]
        match = "*.txt"
        action = "exclude"
        sources = ["other"]
        [[rules]]
        match = "{docs}/*.log"
        action = "exclude"
    """)
    assert "rule 1 names no source: 'other'" in cli("crawl").err
    [record] = cli.json("log", "--level", "excluded")
    assert (record["message"][:7], cli.found("stork")) == ("rule 2 ", ["a.txt", "c.txt"])


def test_suspend_resume_restart(cli, docs):
    cli("crawl", docs)
    cli("source", "suspend", "docs")
    (docs / "new.txt").write_text("stork")
    assert "is suspended" in cli("crawl").err
    assert "queued 1" in cli("notify", docs / "new.txt").out
    assert "suspended" in cli("source", "list").out
    assert len(cli.found("stork")) == 3
    cli("source", "resume", "docs")
    assert cli.json("source", "cancel", "docs")["cancelled"] is False
    restarted = cli.json("source", "restart", "docs")
    assert (restarted["added"], restarted["updated"]) == (1, 3)
    assert cli.json("source", "list")[0]["notifications"] == 0


@pytest.mark.parametrize("catalog", ["main", "board"])
@pytest.mark.parametrize("order", [*permutations(["outer", "inner"]), ("later", "outer")])
def test_the_nearest_start_owns_a_file_whatever_the_order(cli, docs, order, catalog):
    cli("source", "add", docs, "--name", "outer", "--readers", "anyone")
    if "later" in order:
        cli("crawl")
    inner = docs / "drafts", "--name", "inner", "--catalog", catalog
    cli("source", "add", *inner, "--readers", "group:board")
    for name in order[-1:] if "later" in order else order:
        cli("crawl", "--source", name)
        assert "c.txt" not in cli.found("stork", "--as", "anyone")
    cli("crawl")
    assert cli.found("stork", "--as", "anyone") == ["a.txt", "b.log"]
    assert cli.found("stork", "--as", "group:board") == ["a.txt", "b.log", "c.txt"]


@pytest.mark.parametrize("catalog", ["main", "board"])
@pytest.mark.parametrize("start", ["drafts", "drafts/c.txt"])
def test_an_inner_source_that_is_added_later_takes_its_files(cli, docs, start, catalog):
    cli("source", "add", docs, "--readers", "anyone")
    cli("crawl")
    inner = docs / start, "--name", "inner", "--catalog", catalog
    cli("source", "add", *inner, "--readers", "group:board")
    assert cli.json("crawl", "--source", "inner")["added"] == 1
    assert cli.found("stork", "--as", "anyone") == ["a.txt", "b.log"]
    assert cli.found("stork", "--as", "group:board") == ["a.txt", "b.log", "c.txt"]


def test_a_source_fed_by_notifications_alone(cli, docs, tmp_path):
    cli("source", "add", docs, "--set", "notifications_only=true")
    assert cli.json("crawl")["found"] == 0
    cli("notify", docs / "a.txt", "--queue")
    assert (cli.found("stork"), cli.json("source", "list")[0]["notifications"]) == ([], 1)
    assert "no source covers" in cli("notify", docs / "b.log", tmp_path / "x", status=1).err
    assert cli.found("stork") == ["a.txt", "b.log"]
    (docs / "a.txt").unlink()
    cli("crawl")
    assert cli.found("stork") == ["b.log"]


def test_the_log_by_level_filter_and_history(cli, docs):
    (docs / "bad.pdf").write_bytes(BROKEN)
    cli("crawl", docs)
    (docs / "bad.pdf").unlink()
    cli("crawl")
    docs.rename(docs.with_name("away"))
    cli("crawl", status=1)

    def logged(*options):
        return [(r["url"].rpartition("/")[2], r["outcome"]) for r in cli.json("log", *options)]

    assert logged() == [("docs", "top-level-error")]
    assert logged("--crawl", 1) == [("bad.pdf", "warning")]
    assert logged("--all", "--crawl", 2) == [("bad.pdf", "deleted")]
    assert logged("--all", "--message", "NO SUCH") == logged()
    assert logged("--all", "--host", "example.org") == []
    states = [(run["number"], run["state"]) for run in cli.json("log", "--history")]
    assert states == [(1, "complete"), (2, "complete"), (3, "failed")]

    docs.with_name("away").rename(docs)
    cli("crawl")
    assert logged("--level", "success", "--address", "DRAFTS/") == [("c.txt", "success")]
    [group] = cli.json("log", "--all", "--by", "source")
    assert group == {"value": "docs", "outcomes": {"deleted": 1, "success": 3}}
    for options in ["--all"], ["--history"], ["--all", "--by", "message"]:
        rows = list(csv.reader(io.StringIO(cli("log", "--csv", *options).out)))
        assert len(rows) == len(cli("log", *options).out.splitlines()) > 1
    assert all(record["remedy"] for record in cli.json("log", "--crawl", 1))

    events = [(event["level"], event["message"]) for event in cli.json("events")]
    assert events[:2] == [
        ("info", "Incremental crawl 1 started"),
        ("info", "Incremental crawl 1 ended: 4 found, 4 added, 1 warning"),
    ]
    assert "no such file" in cli("events", "--level", "error").out


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"])
def test_csv_holds_no_formula(text):
    assert csv_line([text, "a;=1", -1]) == f'"\'{text}","a;=1",-1\r\n'


def test_a_catalog_that_lost_its_manifest_is_reported(cli, docs):
    cli("crawl", docs)
    (cli.home / "catalogs/main/manifest.json").unlink()
    for command in ["search", "stork"], ["status"], ["crawl"]:
        assert "manifest.json" in cli(*command, status=1).err
    cli("catalog", "remove", "main", "--keep-settings")
    assert cli.json("crawl")["added"] == 3


NGINX = """
    http { root /srv/default; include sites/*; }
    events {}
"""
NGINX_SITE = r"""
    server { listen 80; server_name www.example.org; return 301 https://$host$request_uri; }
    server {
        listen 80; listen [::]:443 ssl;  # both
        server_name *.example.org www.example.org;
        root "/srv/www/my site";
        location /files/ { alias /srv/share/; }
        location ^~ /img { root /srv/media; }
        location /private/ { internal; alias /srv/private/; }
        location ~ ^/~(.+) { alias /home/$1; }
    }
    server { listen 127.0.0.1:8080; server_name _; }
"""
APACHE = """
    Define BASE /srv
    Listen 8080
    DocumentRoot "${BASE}/default"
    IncludeOptional sites/*
"""
APACHE_SITE = r"""
    # <VirtualHost *:81>
    <VirtualHost *:443>
        ServerName www.example.org
        SSLEngine on
        DocumentRoot "/srv/www/my site"
        alias /files \
            /srv/share
        <Location "/img">
            Alias "/srv/media/img"
        </Location>
        AliasMatch ^/~(.+) /home/$1
    </VirtualHost>
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("main", "site"), [(NGINX, NGINX_SITE), (APACHE, APACHE_SITE)])
def test_mappings_from_virtual_roots(cli, tmp_path, main, site, line_end):
    texts = {"main.conf": main, "sites/www": site}
    files = {name: text.replace("\n", line_end) for name, text in texts.items()}
    derive = "mapping", "derive", folder(tmp_path / "etc", files) / "main.conf", "--host", "box"
    derived = cli.json(*derive, "--dry-run")
    assert {each["from"]: each["to"] for each in derived["added"]} == {
        "file:///srv/www/my%20site/": "https://www.example.org/",
        "file:///srv/share/": "https://www.example.org/files/",
        "file:///srv/media/img/": "https://www.example.org/img/",
        "file:///srv/default/": "http://box:8080/",
    }
    assert (len(derived["skipped"]), cli.json("mapping", "list")) == (1, [])
    cli(*derive)
    assert (cli.json("mapping", "list"), cli.json(*derive)["added"]) == (derived["added"], [])


def test_derived_mappings_apply_at_once(cli, docs, tmp_path):
    cli("crawl", docs)
    (tmp_path / "site").write_text(f"server {{ server_name w.example; root {docs}; }}")
    cli("mapping", "derive", tmp_path / "site")
    assert "http://w.example/a.txt" in [hit["url"] for hit in cli.json("search", "stork")["hits"]]
    os.unlink(docs / "a.txt")
    assert cli.json("notify", "http://w.example/a.txt")["tally"]["deleted"] == 1


@pytest.mark.parametrize("start", ["http://", "file://host/share", "gopher://host/"])
def test_a_wrong_start_stops_no_other_source(cli, docs, start):
    cli.configure(f"sources.bad.start = ['{start}']\nsources.docs.start = ['{docs}']")
    assert cli.json("crawl", status=2)["added"] == 3
    assert cli.json("crawl", docs)["unchanged"] == 3
    assert cli.json("why", docs / "a.txt")["findable"]
