import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from stook.errors import UsageError
from stook_server.home import Home
from stook_server.inbox import Inbox, InboxFullError, crawlable_address
from stook_server.operations.inbox import approve, mark_read, reject
from web.rig import HOSTILE, Site, eventually, html, post, texts


@pytest.fixture
def home(tmp_path: Path) -> Home:
    return Home.open(str(tmp_path / "home"))


def test_feedback_reaches_the_administrator_as_text(site: Site, bob: httpx.Client) -> None:
    sent = post(bob, "/feedback", message="No hits\r\n\x1b[2Jat all", query="pension")
    assert "Thank you" in texts(html(bob.get(sent.headers["location"])), ".notice")[0]
    listed = site.run("inbox", "list")
    assert all(part in listed for part in ("user:bob", "query: pension", "> \ufffd[2Jat all"))
    site.run("inbox", "done", str(Inbox(site.home).messages()[-1].number))
    assert "pension" not in [message.query for message in Inbox(site.home).messages(waiting=True)]


def test_a_wrong_field_is_named_and_the_rest_is_kept(bob: httpx.Client) -> None:
    page = html(post(bob, "/feedback", message=" ", contact="x" * 201, query=HOSTILE), 400)
    assert texts(page, ".fault") == ["Fill in this field.", "Use at most 200 characters."]
    assert page.css_first("#field-query").attributes["value"] == HOSTILE
    page = html(post(bob, "/register", address="file:///etc", message="kept"), 400)
    assert (len(texts(page, ".fault")), texts(page, "textarea")) == (1, ["kept"])


def test_an_approved_address_is_crawled(
    site: Site, alice: httpx.Client, bob: httpx.Client, tmp_path: Path
) -> None:
    local = site.write("private.txt", "capybara local").as_uri()
    (tmp_path / "index.html").write_text(f"<a href='{local}'>x</a> <a href='team.html'>y</a>")
    (tmp_path / "team.html").write_text("<title>Team</title>capybara")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        assert post(bob, "/register", address=address).status_code == 303
        assert texts(html(bob.get("/register")), "td .badge") == ["Waiting"]
        assert address not in alice.get("/register").text + site.home.settings_file.read_text()
        number = str(Inbox(site.home).messages()[-1].number)
        options = "--catalog", "wiki", "--readers", "group:hr", "--reply", "Done", "--json"
        source = json.loads(site.run("inbox", "approve", number, *options))["source"]
        site.run("crawl", "--source", source)
        server.shutdown()
    eventually(lambda: alice.get("/api/search?q=capybara&catalog=wiki").json()["hits"])
    hits = alice.get("/api/search?q=capybara&catalog=wiki").json()["hits"]
    assert [hit["url"] for hit in hits] == [f"{address}team.html"]
    assert not bob.get("/api/search?q=capybara&catalog=wiki").json()["hits"]
    assert texts(html(bob.get("/register")), "td p, td .badge") == ["Done", "Approved"]


@pytest.mark.parametrize(
    "address",
    [
        *("/etc", "~", ".", "../x", "C:\\x", "file:///etc", " FILE:/etc", "fi\tle:///etc", ""),
        *("file://localhost/etc", "view-source:file:///etc", "https://a:b@x.example/", "http://"),
    ],
)
def test_only_web_addresses_can_be_registered(home: Home, address: str) -> None:
    with pytest.raises(UsageError):
        crawlable_address(address)
    Inbox(home).add_registration("user:bob", address)
    with pytest.raises(UsageError):
        approve(home, 1)
    assert not home.settings().sources


@pytest.mark.parametrize(
    "typed", ["wiki.example.org/a b/", " HTTPS://Wiki.Example.org:443/x/../a%20b/#top\n"]
)
def test_addresses_as_people_type_them(typed: str) -> None:
    assert crawlable_address(typed) == "https://wiki.example.org/a%20b/"


def test_decisions(home: Home) -> None:
    inbox, address = Inbox(home), "https://wiki.example.org/team/"
    for sender in "user:a", "user:a", "user:b":
        inbox.add_registration(sender, address)
    inbox.add_feedback("user:a", "hello")
    assert reject(home, 1, "Not yet").state == "rejected"
    assert not home.settings().sources
    assert approve(home, 1).source == "wiki-example-org-team"
    with pytest.raises(UsageError, match="other readers"):
        approve(home, 2, readers=["group:hr"])
    assert approve(home, 2).source == "wiki-example-org-team"
    (source,) = home.settings().sources.values()
    assert (source.start, source.schedule.incremental) == ((address,), "0 2 * * *")
    for wrong in (1, 3, 4, 1 << 70):
        with pytest.raises(UsageError):
            approve(home, wrong)
    with pytest.raises(UsageError, match="registration"):
        mark_read(home, [3, 1])
    assert [message.number for message in inbox.messages(waiting=True)] == [3]


def test_approval_does_not_open_part_of_a_restricted_source(home: Home) -> None:
    settings = '[sources.hr]\nstart = ["https://hr.example/"]\nreaders = ["group:hr"]\n'
    home.settings_file.write_text(settings)
    Inbox(home).add_registration("user:bob", "https://hr.example/pay/")
    assert approve(home, 1).source == "hr"
    assert home.settings_file.read_text() == settings


def test_one_sender_cannot_fill_the_inbox(home: Home) -> None:
    inbox = Inbox(home)
    for _ in range(20):
        inbox.add_feedback("user:bob", "again")
    with pytest.raises(InboxFullError):
        inbox.add_feedback("user:bob", "again")
    inbox.add_feedback("user:alice", "once")
    assert len(inbox.messages()) == 21
