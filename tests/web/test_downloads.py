import os
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx
import pytest

import stook
from web.rig import Site, eventually, html, link


def offered(client: httpx.Client, query: str) -> httpx.Response:
    return client.get(link(html(client.get("/search", params={"q": query})), "Download"))


@pytest.fixture
def notes(site: Site) -> Iterator[Path]:
    yield site.files / "notes.txt"
    site.files.chmod(0o755)
    (site.files / "notes.txt").unlink(missing_ok=True)
    site.write("notes.txt", "heron notes")


def test_a_page_is_handed_out_as_a_file_and_never_as_a_page(bob: httpx.Client) -> None:
    answer = offered(bob, "walnut")
    assert answer.text == "<title>Walnut</title><script>alert(4)</script>walnut"
    assert answer.headers["content-type"] == "application/octet-stream"
    assert answer.headers["content-security-policy"] == "default-src 'none'; sandbox"
    assert answer.headers["content-disposition"] == (
        'attachment; filename="50_ _a+b_ _.html"; '
        "filename*=UTF-8''50%25%20%22a%2Bb%22%20%C3%A9.html"
    )


def test_a_member_gives_its_archive(site: Site, bob: httpx.Client) -> None:
    assert offered(bob, "otter").content == (site.files / "old.zip").read_bytes()


@pytest.mark.parametrize("size", [0, 3_000_001])
def test_the_file_comes_as_it_is_now(notes: Path, bob: httpx.Client, size: int) -> None:
    notes.write_bytes(content := os.urandom(size))
    assert offered(bob, "heron").content == content
    answer = bob.head("/api/download", params={"url": notes.as_uri()})
    assert answer.headers["content-length"] == str(size)


def _link_elsewhere(path: Path) -> None:
    path.unlink()
    path.symlink_to("old.zip")


def _make_pipe(path: Path) -> None:
    path.unlink()
    os.mkfifo(path, 0o644)


@pytest.mark.parametrize(
    "change",
    [
        lambda path: path.chmod(0o600),
        lambda path: path.parent.chmod(0o700),
        _link_elsewhere,
        _make_pipe,
    ],
    ids=["closed", "folder closed", "link", "pipe"],
)
def test_a_refusal_since_the_crawl_looks_like_absence(
    notes: Path, bob: httpx.Client, change: Callable[[Path], None]
) -> None:
    assert offered(bob, "heron").text == "heron notes"
    change(notes)
    refused = offered(bob, "heron")
    notes.unlink()
    absent = offered(bob, "heron")
    assert (refused.status_code, refused.content) == (404, absent.content)
    del refused.headers["date"], absent.headers["date"]
    assert refused.headers == absent.headers


@pytest.mark.parametrize("path", ["/preview", "/download"])
def test_a_closed_document_looks_like_an_absent_one(bob: httpx.Client, path: str) -> None:
    folder = "smb://files/hr/Q1%20%232/"
    closed, absent = (bob.get(path, params={"url": folder + n}) for n in ("dismissals.xlsx", "nil"))
    assert closed.status_code == absent.status_code == 404
    assert closed.text.replace("dismissals.xlsx", "nil") == absent.text


def test_an_imported_address_opens_no_file(site: Site, bob: httpx.Client) -> None:
    url = site.write("uncrawled.txt", "payroll").as_uri()
    with site.home.open_catalog("main").writer() as writer:
        writer.add(stook.Document(url, "ibex"))
    eventually(lambda: bob.get("/preview", params={"url": url}).is_success)
    assert bob.get("/download", params={"url": url}).status_code == 404
    assert "/download" not in bob.get("/search?q=ibex").text


def test_the_readers_of_a_source_apply_at_once(site: Site, notes: Path) -> None:
    def status(user: str) -> int:
        return site.client(user).get("/download", params={"url": notes.as_uri()}).status_code

    notes.chmod(0o600)
    try:
        site.configure('readers = ["group:hr"]')
        eventually(lambda: status("alice") == 200)
        assert status("bob") == 404
    finally:
        site.configure("")
        eventually(lambda: status("alice") == 404)


def test_downloads_leave_no_file_open(site: Site, notes: Path, bob: httpx.Client) -> None:
    def holders() -> list[Path]:
        workers = Path(f"/proc/{site.pid}/task/{site.pid}/children").read_text().split()
        held = (fd for pid in workers for fd in Path(f"/proc/{pid}/fd").iterdir())
        return [fd for fd in held if _target(fd) == str(notes)]

    os.truncate(notes, 1 << 30)
    with bob.stream("GET", "/download", params={"url": notes.as_uri()}):
        assert holders()
    notes.chmod(0o600)
    assert bob.get("/download", params={"url": notes.as_uri()}).status_code == 404
    eventually(lambda: not holders())


def _target(descriptor: Path) -> str:
    try:
        return os.readlink(descriptor)
    except OSError:
        return ""
