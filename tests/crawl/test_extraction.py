"""Extractors under the crawler: members, warnings, failures, and reading again."""

import io
import os
import pickle
import random
import sys
import zipfile

import pytest

import stook
from crawl.rig import counts
from stook.crawl import Record, folders, job
from stook.crawl.indexer import Indexer
from stook.extract import Command, Extraction, Limits, Options, registry

STRANGER = "uid:5001", "gid:6001"

PLUGIN = """
import os, time
from stook.extract import Format

def read(content, reading):
    order = content.data.removeprefix(b"%RISKY ")
    if order == b"abort":
        os.abort()
    if order == b"hang":
        time.sleep(600)
    if order == b"gorge":
        bytearray(8 << 30)
    reading.write(order.decode())

RISKY = Format(name="risky", read=read, magic=(b"%RISKY ",))
"""


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    def install():
        (tmp_path / "risky_format.py").write_text(PLUGIN)
        metadata = tmp_path / "risky_format-1.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Name: risky-format\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text("[stook.formats]\nrisky = risky_format:RISKY\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry.installed.cache_clear()

    yield install
    registry.installed.cache_clear()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture(params=["as bytes", "as a descriptor"])
def either_way(request, monkeypatch):
    if request.param == "as a descriptor":
        monkeypatch.setattr(folders, "INLINE_BYTES", 0)


def test_members_share_their_containers_access_and_fate(rig, reads, either_way):
    inner = zipped({"deep.txt": "beaver"})
    path = rig.write("box.zip", zipped({"a/50% #1.txt": "beaver", "inner.zip": inner}))
    rig.write("other.txt")
    assert counts(rig.crawl()) == {"added": 2, "members": 3}
    members = ["box.zip#a/50% #1.txt", "box.zip#inner.zip/deep.txt"]
    assert rig.find("beaver", *STRANGER) == members
    assert rig.catalog.listing(path.as_uri() + "#a/50%25%20%231.txt").container == path.as_uri()

    reads.take()
    path.chmod(0o600)
    assert counts(rig.crawl()) == {"updated": 1, "unchanged": 1}
    assert reads.take() == (["box.zip"], [])
    assert (rig.find("beaver"), rig.find("beaver", *STRANGER)) == (members, [])

    rig.write("box.zip", zipped({"new.txt": "beaver"}))
    rig.crawl()
    assert rig.find("beaver") == ["box.zip#new.txt"]
    path.unlink()
    assert counts(rig.crawl()) == {"unchanged": 1, "deleted": 1}
    assert rig.find("beaver") == []


def test_members_beyond_the_memory_allowance_wait_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(job, "MEMBERS_IN_MEMORY", 2000)
    texts = {f"{number}.txt": f"beaver {number}" for number in range(10)}
    options = pickle.dumps(Options())
    result = job.Job("box.zip", options, 60, str(tmp_path / "scratch"), "", None)(zipped(texts))
    assert len(result.extraction.members) == 3
    assert {member.path: member.text.strip() for member in result.members()} == texts
    assert os.listdir(tmp_path / "scratch") == []


def test_a_file_without_text_is_found_by_name_and_the_log_says_why(rig, either_way):
    noise = b"\0" + random.Random(1).randbytes(20_000)
    rig.write("telemetry.xyz", noise)
    rig.write("ledger.docx", noise)
    rig.write("box.zip", zipped({"sample.xyz": noise, "fine.txt": "text"}))
    events = []
    assert counts(rig.crawl(listener=events.append)) == {"added": 3, "members": 2, "warnings": 3}
    assert (rig.find("telemetry"), rig.find("ledger")) == (["telemetry.xyz"], ["ledger.docx"])
    assert rig.catalog.document((rig.root / "telemetry.xyz").as_uri()).size == len(noise)
    logged = {record.url.rpartition("/")[2]: record.message for record in rig.log()}
    assert {name: message.partition(":")[0] for name, message in logged.items()} == {
        "box.zip#sample.xyz": "unknown",
        "ledger.docx": "damaged",
        "telemetry.xyz": "unknown",
    }
    assert {e.message for e in events if isinstance(e, Record)} == set(logged.values())
    rig.write("box.zip", zipped({"fine.txt": "text"}))
    rig.crawl()
    assert len(rig.log(outcomes=("warning",))) == 2


@pytest.mark.parametrize(
    ("order", "cause"), [("abort", "crashed"), ("hang", "longer than 1 s"), ("gorge", "memory")]
)
def test_f25_a_failing_extractor_costs_one_file_once(rig, reads, install_plugin, order, cause):
    install_plugin()
    rig.write("a.txt", "plover")
    rig.write("bad.pdf", f"%RISKY {order}")
    rig.write("z.txt", "plover")
    assert counts(rig.crawl(settings={"seconds": 1})) == {"added": 3, "errors": 1}
    assert (rig.find("plover"), rig.find("bad")) == (["a.txt", "z.txt"], ["bad.pdf"])
    [error] = rig.log()
    assert error.url.endswith("/bad.pdf") and cause in error.message

    reads.take()
    assert counts(rig.crawl(settings={"seconds": 1})) == {"unchanged": 3}
    assert reads.take() == ([], [])
    rig.write("bad.pdf", "%RISKY mended")
    rig.crawl(settings={"seconds": 1})
    assert (rig.find("mended"), rig.log()) == (["bad.pdf"], [])


def test_work_is_committed_while_an_extractor_hangs(rig, install_plugin):
    install_plugin()
    rig.write("a/first.txt", "plover")
    rig.write("b/bad.pdf", "%RISKY hang")
    seen = []

    def look(event):
        if not isinstance(event, Record) and event.done == 1:
            seen.extend(rig.find("plover"))

    rig.crawl(settings={"seconds": 1, "commit_seconds": 0.2}, listener=look)
    assert "a/first.txt" in seen


def test_a_new_extractor_has_only_its_files_read_again(rig, reads):
    rig.write("page.html", "<p>plover")
    rig.write("code.rot", "cybire")
    rig.write("box.zip", zipped({"inside.rot": "cybire"}))
    rig.write("plain.zip", zipped({"inside.txt": "nothing"}))
    rig.crawl()
    reads.take()
    for version in ("1", "2"):
        rot13 = Command(command=("tr", "a-z", "n-za-m"), extensions=("rot",), version=version)
        rig.crawl(settings={"extractors": (rot13,)})
        assert reads.take() == (["box.zip", "code.rot"],) * 2
        assert rig.find("plover") == ["box.zip#inside.rot", "code.rot", "page.html"]
        assert counts(rig.crawl(settings={"extractors": (rot13,)})) == {"unchanged": 4}


def test_a_new_encoding_has_only_text_read_again(rig, reads):
    rig.write("old.txt", "привет".encode("cp866"))
    rig.write("disk.img", bytes(100))
    rig.crawl(settings={"encoding": "cp1252"})
    reads.take()
    rig.crawl(settings={"encoding": "cp866"})
    assert reads.take() == (["old.txt"],) * 2
    assert rig.find("привет") == ["old.txt"]


def test_cut_text_is_logged_and_read_whole_once_the_limit_is_raised(rig, reads):
    rig.write("long.txt", "plover " * 100 + "curlew")
    rig.write("short.txt", "plover")
    assert rig.crawl(settings={"limits": Limits(text=100)}).warnings == 1
    assert rig.outcome("long.txt").message.startswith("truncated")
    assert (len(rig.find("plover")), rig.find("curlew")) == (2, [])
    reads.take()
    rig.crawl()
    assert (reads.take()[0], rig.find("curlew"), rig.log()) == (["long.txt"], ["long.txt"], [])


def test_a_command_that_fails_is_an_error(rig):
    rig.write("a.rot", "text")
    failing = Command(command=(sys.executable, "-c", "exit(3)"), extensions=("rot",))
    assert counts(rig.crawl(settings={"extractors": (failing,)})) == {"added": 1, "errors": 1}


def test_a_large_file_that_is_closed_and_rewritten_while_it_waits_does_not_leak(rig, monkeypatch):
    path = rig.write("big.txt", "soup " * 300_000)
    begin = Indexer.begin

    def late_begin(self, item, known):
        path.chmod(0o600)
        path.write_text("buyout")
        return begin(self, item, known)

    with monkeypatch.context() as patch:
        patch.setattr(Indexer, "begin", late_begin)
        rig.crawl()
    assert (rig.find("buyout"), rig.find("buyout", *STRANGER)) == (["big.txt"], [])


def test_a_huge_file_of_no_known_format_is_not_read_through(rig):
    os.truncate(rig.write("disk.img", b"\0\1\2\3"), 1 << 40)
    assert rig.crawl(settings={"seconds": 5}).errors == 0
    assert rig.catalog.search("disk", viewer=stook.UNRESTRICTED).hits[0].size == 1 << 40


def test_a_document_that_the_catalog_refuses_keeps_its_name(rig, monkeypatch):
    rig.write("odd.txt", "text")
    refused = job.Result(b"hash", Extraction(text="text", properties={"bad": object()}))
    monkeypatch.setattr(Indexer, "begin", lambda *_: refused)
    assert counts(rig.crawl()) == {"added": 1, "errors": 1}
    assert rig.find("odd") == ["odd.txt"]


def test_a_crawl_leaves_no_descriptor_open(rig, either_way):
    rig.write("a/b.txt", "text")
    rig.crawl()
    targets = [os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd")]
    assert not [target for target in targets if target.startswith((str(rig.root), str(rig.state)))]
