import os
import shutil
import signal
import sys
import time

import pytest

from cli.driver import at_terminal, folder, spawn

COUNTS = "added", "updated", "unchanged", "deleted", "warnings", "errors"
JUNK = bytes(range(256)) * 4


def counts(tally: dict) -> dict[str, int]:
    return {key: tally[key] for key in COUNTS if tally[key]}


@pytest.fixture
def docs(tmp_path):
    return folder(tmp_path / "Team Docs", {"a.txt": "heron", "sub/b.txt": "otter"})


def test_a_target_is_remembered_and_kept_up_to_date(cli, docs, monkeypatch):
    cli.configure("# Ours.\n")
    assert counts(cli.json("crawl", "Team Docs/")) == {"added": 2}
    assert cli.settings.read_text() == (
        f'# Ours.\n\n[sources.team-docs]\ncatalog = "main"\nstart = ["{docs}"]\n'
    )
    (docs / "a.txt").unlink()
    folder(docs, {"c.txt": "stoat"})
    monkeypatch.chdir("/")
    assert "team-docs: 2 found: 1 added, 0 updated, 1 unchanged; 1 deleted" in cli("crawl").out
    assert cli.found("heron OR otter OR stoat") == ["b.txt", "c.txt"]
    assert counts(cli.json("crawl", "--full")) == {"updated": 2}


def test_every_spelling_of_a_target_reuses_its_source(cli, docs, tmp_path):
    (tmp_path / "link").symlink_to(docs)
    cli("crawl", docs, "--catalog", "team")
    spellings = docs.as_uri(), "link", "link/sub/..", "./Team Docs", "link/sub"
    assert counts(cli.json("crawl", *spellings)) == {"unchanged": 2}
    assert cli.sources() == {"team-docs": [str(docs)]}
    assert cli.catalogs() == ["team"]


def test_sources_get_distinct_names(cli, tmp_path):
    paths = [folder(tmp_path / team / "docs", {"a.txt": "heron"}) for team in ("hr", "it")]
    assert counts(cli.json("crawl", *paths)) == {"added": 2}
    cli("crawl", paths[1], "--catalog", "other")
    assert list(cli.sources()) == ["docs", "docs-2", "it-docs"]
    assert counts(cli.json("crawl", "--catalog", "other")) == {"unchanged": 1}


def test_a_named_source_gathers_targets(cli, docs, tmp_path):
    note = folder(tmp_path / "more", {"c.txt": "stoat", "d.txt": "stoat"}) / "c.txt"
    cli("crawl", docs, "--source", "ours")
    assert counts(cli.json("crawl", note, "--source", "ours")) == {"added": 1, "unchanged": 2}
    assert cli.sources() == {"ours": [str(docs), str(note)]}
    assert "did you mean 'ours'" in cli("crawl", "--source", "our", status=2).err
    assert (
        "feeds the catalog 'main'"
        in cli("crawl", docs, "--source=ours", "--catalog=x", status=2).err
    )


def test_a_mistyped_path_is_not_remembered(cli, docs):
    run = cli("crawl", "Team Dosc", "--json", status=1)
    assert "Team Dosc: no such file or directory" in run.err
    assert counts(run.json) == {"errors": 1}
    assert (cli.sources(), cli.catalogs()) == ({}, [])
    assert counts(cli.json("crawl", "Team Dosc", docs, status=1)) == {"added": 2, "errors": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gopher://localhost/"], "cannot crawl gopher: addresses"),
        ([""], "not a path"),
        (["--source", "../x"], "cannot name a source"),
        (["--catalog", "../x"], "cannot name a catalog"),
    ],
)
def test_wrong_usage_remembers_nothing(cli, docs, arguments, message):
    assert message in cli("crawl", docs, *arguments, status=2).err
    assert not cli.settings.exists()


def test_the_home_is_never_crawled(cli, docs, tmp_path):
    cli.configure("# tapir\n")
    assert "home is never crawled" in cli("crawl", cli.home, status=1).err
    assert counts(cli.json("crawl", tmp_path)) == {"added": 2}
    assert cli.found("tapir") == []


def test_names_that_are_not_text(cli, tmp_path):
    files = folder(
        tmp_path / os.fsdecode(b"caf\xe9\x1b[2J"), {os.fsdecode(b"men\xfa.txt"): "paella"}
    )
    run = cli("crawl", files)
    assert counts(cli.json("crawl")) == {"unchanged": 1}
    assert cli.found("paella") == ["men%FA.txt"]
    missing = cli("crawl", files / "gone", "--json", status=1)
    assert "\x1b" not in run.err + missing.err + cli("status").out + cli("search", "paella").out
    assert counts(missing.json) == {"errors": 1}


@pytest.mark.parametrize("emptied", [True, False])
def test_deletions_are_held_until_confirmed(cli, docs, emptied):
    cli("crawl", docs)
    shutil.rmtree(docs)
    if emptied:
        docs.mkdir()
    run = cli("crawl", docs, status=1)
    assert docs.as_uri() in run.err
    assert cli.found("heron") == ["a.txt"]
    assert "2 held" in cli("status").out
    advice = run.err.splitlines()[-1].split()
    assert advice == ["stook", "crawl", "--source", "team-docs", "--confirm-deletions"]
    assert cli.json(*advice[1:], status=0 if emptied else 1)["deleted"] == 2
    assert cli.found("heron") == []


def test_warnings_come_with_their_causes_and_stay_in_the_log(cli, tmp_path):
    files = folder(tmp_path / "junk", {f"{number:02}.zzz": JUNK for number in range(23)})
    run = cli("crawl", files, "--json")
    assert counts(run.json) == {"added": 23, "warnings": 23}
    assert run.err.count(".zzz: unknown: ") == 20
    assert "3 more; `stook log --source junk`" in run.err
    (files / "00.zzz").unlink()
    cli("crawl")
    assert cli("log").out.count(".zzz: unknown: ") == 22
    first, *rest = cli.json("log", "--source", "junk", "--all")
    assert (first["url"], first["outcome"]) == ((files / "00.zzz").as_uri(), "deleted")
    assert [record["outcome"] for record in rest] == ["warning"] * 22


def test_one_failing_source_does_not_stop_the_others(cli, docs):
    cli.configure(
        '[sources.a]\nstart = ["gopher://localhost/"]\n[sources.b]\nstart = ["../Team Docs"]'
    )
    run = cli("crawl", "--json", status=2)
    assert "a: cannot crawl gopher:" in run.err
    assert counts(run.json) == {"added": 2, "errors": 1}


def test_settings_reach_the_crawler_and_the_extractors(cli, tmp_path):
    files = {"ru.txt": "мир".encode("koi8-r"), "a.rot": "tnfxrg", "long.txt": "word " * 99 + "tail"}
    folder(tmp_path / "hr", files)
    rot13 = "import codecs; print(codecs.decode(input(), 'rot13'))"
    cli.configure(f"""
        [sources.hr]
        start = ["{tmp_path}/hr"]
        readers = ["group:hr"]
        encoding = "koi8-r"
        [extractors.rot13]
        command = ["{sys.executable}", "-c", "{rot13}"]
        extensions = ["rot"]
        [limits]
        text = 100
        seconds = 30
        memory = "2 GiB"
        [crawler]
        workers = 1
        """)
    assert "long.txt: truncated" in cli("crawl").err
    assert cli.found("мир OR gasket OR tail", "--as", "group:hr") == ["a.rot", "ru.txt"]
    assert cli.found("gasket", "--as", f"uid:{os.getuid()}") == []


def test_removing_a_source_removes_only_its_documents(cli, docs, tmp_path):
    cli("crawl", docs, folder(tmp_path / "kept", {"c.txt": "heron"}))
    assert cli.json("source", "remove", "team-docs") == {"name": "team-docs", "deleted": 2}
    assert list(cli.sources()) == ["kept"]
    assert cli.found("heron") == ["c.txt"]
    assert "no source named" in cli("source", "remove", "team-docs", status=2).err
    assert counts(cli.json("crawl", docs)) == {"added": 2}


def test_a_source_that_is_taken_out_by_hand_is_pointed_out(cli, docs):
    cli("crawl", docs)
    cli.configure("")
    assert "`stook source remove team-docs`" in cli("crawl").err
    assert cli.found("heron") == ["a.txt"]
    cli("source", "remove", "team-docs")
    assert (cli.found("heron"), cli.sources()) == ([], {})


def test_a_source_takes_its_documents_to_another_catalog(cli, docs):
    cli("crawl", docs)
    cli.configure(cli.settings.read_text().replace('"main"', '"team"'))
    cli("crawl")
    assert [hit["catalog"] for hit in cli.json("search", "heron")["hits"]] == ["team"]


def test_a_crawl_goes_on_when_nobody_reads_its_notes(cli, docs):
    reading, writing = os.pipe()
    os.close(reading)
    with spawn("crawl", docs, stderr=writing) as process:
        os.close(writing)
        assert b"2 added" in process.stdout.read()
    assert process.returncode == 0


def test_a_terminal_shows_progress(cli, docs):
    shown = at_terminal("crawl", docs)
    assert "Crawling team-docs" in shown
    assert "2 added" in shown


def test_a_second_crawl_is_skipped_and_ctrl_c_stops_the_first(cli, tmp_path):
    folder(tmp_path / "slow", {"a.slow": "x"})
    cli.configure(f"""
        [sources.slow]
        start = ["../slow"]
        [extractors.slow]
        command = ["sh", "-c", "touch '{tmp_path}/began'; sleep 50"]
        extensions = ["slow"]
        """)
    with spawn("crawl") as process:
        while not (tmp_path / "began").exists():
            assert process.poll() is None
            time.sleep(0.01)
        assert "being crawled already" in cli("crawl").err
        assert "running" in cli("source", "list").out
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"Stopped.\n", 130)
    assert cli.json("check")["ok"]
