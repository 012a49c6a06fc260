"""What a crawl of a folder takes in, and what it leaves out."""

import os
from datetime import UTC, datetime
from urllib.parse import unquote_to_bytes

import pytest

import stook
from crawl.rig import counts, needs_root
from stook.crawl import Progress, SourceSettings, crawl, status
from stook.errors import UsageError


def test_a_document_has_the_files_address_date_and_size(rig):
    path = rig.write("a/notes.txt", "A heron stood still.")
    os.utime(path, (0, 1_500_000_000))
    assert counts(rig.crawl()) == {"added": 1}
    document = rig.catalog.document(path.as_uri())
    assert (document.title, document.body.strip()) == ("notes.txt", "A heron stood still.")
    assert (document.size, document.source) == (20, "docs")
    assert document.modified == datetime.fromtimestamp(1_500_000_000, UTC)
    assert rig.outcome("a/notes.txt").outcome == "success"
    assert rig.outcome("a/other.txt") is None


def test_f01_a_name_that_is_not_utf8(rig):
    path = rig.write(os.fsdecode(b"d\xe9/men\xfa.txt"), "paella")
    rig.write("ok.txt", "risotto")
    assert counts(rig.crawl()) == {"added": 2}
    assert counts(rig.crawl()) == {"unchanged": 2}
    [hit] = rig.catalog.search("paella", viewer=stook.UNRESTRICTED).hits
    assert unquote_to_bytes(hit.url) == b"file://" + bytes(path)
    assert hit.title == "men\ufffd.txt"
    assert rig.find("risotto") == ["ok.txt"]


def test_f02_a_decomposed_name_keeps_its_bytes(rig):
    rig.write("Gebu\u0308hren.txt", "paid")
    rig.crawl()
    assert rig.find("Geb\u00fchren") == ["Gebu\u0308hren.txt"]


@pytest.mark.parametrize("name", ["Q1 #2/50% a+b.txt", "a?b/%41\n\\;~.txt"])
def test_f03_names_are_escaped_once(rig, name):
    path = rig.write(name, "walnut")
    rig.crawl()
    [hit] = rig.catalog.search("walnut", viewer=stook.UNRESTRICTED).hits
    assert hit.url == path.as_uri()


def test_f04_links_and_special_files_are_left_alone(rig):
    rig.write("a/doc.txt", "heron")
    (rig.root / "a/up").symlink_to("..")
    (rig.root / "self").symlink_to("self")
    (rig.root / "copy.txt").symlink_to("a/doc.txt")
    os.mkfifo(rig.root / "pipe.txt")
    assert counts(rig.crawl()) == {"added": 1}
    assert rig.find("heron") == ["a/doc.txt"]


def test_f07_office_lock_files_are_skipped(rig):
    rig.write("plan.txt", "text")
    rig.write("~$plan.docx", bytes(range(162)))
    rig.write(".~lock.plan.docx#", "someone")
    assert counts(rig.crawl()) == {"added": 1}
    assert rig.find("plan") == ["plan.txt"]


def test_a_start_address_may_be_a_link_a_file_or_an_address(rig):
    rig.write("real/a.txt", "lynx")
    one, two = rig.write("b #1.txt", "lynx"), rig.write("c.txt", "lynx")
    rig.write("left-out.txt", "lynx")
    (rig.root / "link").symlink_to("real")
    starts = rig.root / "link", one.as_uri(), two, rig.root / "real/a.txt", f"{rig.root}/real/"
    assert counts(rig.crawl(*starts)) == {"added": 3}
    assert counts(rig.crawl(*starts)) == {"unchanged": 3}
    assert rig.find("lynx") == ["b #1.txt", "c.txt", "real/a.txt"]


@pytest.mark.parametrize("start", ["gopher://localhost/", "file://elsewhere/x", "", "a\0b"])
def test_a_start_address_that_names_no_local_path_is_refused(rig, start):
    with pytest.raises(UsageError):
        crawl(rig.catalog, SourceSettings(name="docs", start=(start,)), rig.state)


def test_a_tree_deeper_than_any_path_or_stack(rig):
    folder = os.open(rig.root, os.O_RDONLY)
    for depth in range(1100):
        for name in ("deep", "side"):
            os.mkdir(name, dir_fd=folder)
        if depth in (0, 600, 1099):
            leaf = os.open("side/leaf.txt", os.O_CREAT | os.O_WRONLY, 0o644, dir_fd=folder)
            os.write(leaf, b"mole")
            os.close(leaf)
        above, folder = folder, os.open("deep", os.O_RDONLY, dir_fd=folder)
        os.close(above)
    os.close(folder)
    assert counts(rig.crawl()) == {"added": 3}
    assert rig.find("mole")[0] == "deep/" * 1099 + "side/leaf.txt"


def test_the_home_and_password_files_are_never_crawled(rig):
    rig.write("home/stook.toml", "secret")
    password = rig.write("etc/password", "secret")
    os.link(password, rig.root / "innocent.txt")
    rig.write("notes.txt", "no secret")
    # The catalog and the ledger lie under this start address too.
    assert counts(rig.crawl(rig.base, never=[rig.root / "home", password])) == {"added": 1}
    assert rig.find("secret") == ["notes.txt"]
    assert "never crawled" in rig.outcome("home/stook.toml").message
    for start in (password, rig.root / "home", rig.root / "home/stook.toml"):
        tally = rig.crawl(start, name="direct", never=[rig.root / "home", password])
        assert "never crawled" in tally.failures[0] and not tally.added


def test_a_file_that_becomes_a_password_file_leaves_at_once(rig):
    password = rig.write("password", "secret")
    rig.crawl()
    assert counts(rig.crawl(never=[password])) == {"deleted": 1}
    assert rig.find("secret") == []


@needs_root
def test_a_link_that_another_user_can_move_gets_no_readers(rig):
    rig.write("board/plan.txt", "buyout")
    link = rig.root / "public"
    link.symlink_to("board")
    os.lchown(link, 5001, 5001)
    (rig.root / "mine").symlink_to("public")
    for start in (link, rig.root / "mine/plan.txt"):
        with pytest.raises(UsageError, match="uid 5001"):
            rig.crawl(start, settings={"readers": ("authenticated",)})


def test_progress_and_status(rig):
    rig.write("a.txt", "one")
    rig.write("b/c.txt", "two")
    assert status("main", rig.state) == {}
    events, running = [], set()

    def listener(event):
        events.append(event)
        running.add(status("main", rig.state)["docs"].running)
        raise RuntimeError("a listener's fault")

    tally = rig.crawl(listener=listener)
    assert events[-1] == Progress(source="docs", found=2, done=2, listing=False, tally=tally)
    source = status("main", rig.state)["docs"]
    assert (source.files, source.last.tally, source.running, running) == (2, tally, False, {True})
    assert source.last.started <= source.last.ended
