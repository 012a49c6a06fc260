"""External commands, Python plug-ins, and knowing which files to read again."""

import json
import os
import re
import sys
import time
import tomllib
from pathlib import Path

import msgspec
import pytest

from bench.documents import MAKERS, zipped
from cli.driver import folder, spawn
from extract.samples import causes, members
from stook.errors import UsageError
from stook.extract import (
    Command,
    Format,
    Limits,
    Options,
    builtin,
    extract,
    fingerprint,
    is_stale,
    recipes,
    registry,
)

MANUAL = (Path(__file__).parents[2] / "docs" / "formats.md").read_text("utf-8")
COMMAND, ENTRY_POINT, PLUGIN, USAGE = re.findall(r"```(?:toml|python)\n(.*?)```", MANUAL, re.DOTALL)
SUBTITLES = b"1\r\n00:00:01,000 --> 00:00:04,000\r\nWelcome aboard\r\n"
TOPICS = [{"rootTopic": {"title": "Move", "children": {"attached": [{"title": "crates"}]}}}]
MINDMAP = zipped.zip_of({"content.json": json.dumps(TOPICS)})


def python(script, *arguments, **settings):
    command = (sys.executable, "-Sc", script, *arguments)
    return Options(commands=(Command(command=command, **({"extensions": (".NOTE",)} | settings)),))


def install_example(site):
    points = tomllib.loads(ENTRY_POINT)["project"]["entry-points"]["stook.formats"]
    lines = "".join(f"{name} = {target}\n" for name, target in points.items())
    files = {
        "stook_mindmap.py": PLUGIN,
        "stook_mindmap-1.dist-info/METADATA": "Name: stook-mindmap\nVersion: 1\n",
        "stook_mindmap-1.dist-info/entry_points.txt": f"[stook.formats]\n{lines}",
    }
    return folder(site, files)


@pytest.fixture
def use_formats(monkeypatch):
    def forget():
        registry.installed.cache_clear()
        recipes._settled_step.cache_clear()

    def use(*formats):
        monkeypatch.setattr(builtin, "FORMATS", (*builtin.FORMATS, *formats))
        forget()

    yield use
    forget()


def test_the_manuals_python_example():
    names = {}
    exec(USAGE, names)
    assert names["result"].format == "html"


def test_the_manuals_command_rereads_just_its_files(cli, tmp_path):
    files = folder(tmp_path / "files", {"talk.srt": SUBTITLES, "a.txt": "other"})
    cli("crawl", files)
    assert cli.found('"01 000"') == ["talk.srt"]
    cli.configure(f"{cli.settings.read_text()}\n{COMMAND}")
    tally = cli.json("crawl")
    assert (tally["updated"], tally["unchanged"]) == (1, 1)
    assert (cli.found("aboard"), cli.found('"01 000"')) == (["talk.srt"], [])


def test_the_manuals_plugin_rereads_just_its_files(cli, tmp_path):
    cli("crawl", folder(tmp_path / "files", {"plan.xmind": MINDMAP, "a.txt": "other"}))
    environment = os.environ | {"PYTHONPATH": str(install_example(tmp_path / "site"))}
    tally = json.loads(spawn("crawl", "--json", env=environment).communicate()[0])
    assert (tally["updated"], tally["unchanged"]) == (1, 1)
    assert [hit["title"] for hit in cli.json("search", "crates")["hits"]] == ["Move"]


def test_a_broken_plugin_is_named(tmp_path, monkeypatch, use_formats):
    (install_example(tmp_path) / "stook_mindmap.py").write_text("import no_such_library")
    monkeypatch.syspath_prepend(tmp_path)
    use_formats()
    with pytest.raises(UsageError, match=r"'mindmap'.*no_such_library"):
        extract(b"x", "a.txt")


def test_only_the_files_that_a_change_affects_are_stale(use_formats):
    files = {
        f"a.{extension}": MAKERS[extension]("T", ["x"])
        for extension in ("docx", "pdf", "txt", "zip")
    }
    files |= {"a.note": b"x", "a.bin": b"\0\0\1", "b.zip": zipped.zip_of({"in.note": "x"})}
    files |= {"b.txt": "é".encode("cp1252")}
    before = {name: extract(data, name).recipe for name, data in files.items()}
    unchanged = fingerprint(Options())

    def stale(options=None):
        return {name for name, recipe in before.items() if is_stale(recipe, options or Options())}

    assert stale() == stale(Options(ocr=True)) == stale(Options(limits=Limits(depth=3))) == set()
    assert stale(Options(encoding="cp1251")) == {"b.txt"}
    assert stale(python("")) == {"a.note", "b.zip"}
    assert stale(python("", extensions=(), types=("application/pdf",))) == {"a.pdf"}
    use_formats(msgspec.structs.replace(registry.installed().formats["docx"], version=99))
    assert stale() == {"a.docx", "a.zip"}
    assert fingerprint(Options()) != unchanged
    use_formats(Format(name="note", extensions=("note",), read=lambda content, out: out.write("y")))
    assert stale() == {"a.docx", "a.zip", "a.note", "b.zip"}
    assert members(extract(files["b.zip"], "b.zip")) == {"in.note": "y"}
    use_formats(Format(name="bin", magic=(b"\0\0\1",), read=None))
    assert "a.bin" in stale()
    assert is_stale("", Options())


@pytest.mark.parametrize("name", ["--help.note", "$(touch x); `y`.note", "a\n{file}.note"])
def test_a_files_name_never_reaches_the_command(name):
    options = python("import sys; print(sys.argv[1:], open(sys.argv[1]).read())", "{file}")
    assert re.fullmatch(r"\['/[\w/-]+/input\.note'\] body\n", extract(b"body", name, options).text)


def test_a_command_can_read_stdin_and_print_html():
    options = python("print('<title>T</title><p>', input())", output="html")
    result = extract(b"body", "a.note", options)
    assert (result.title, result.text) == ("T", "body")
    assert extract(MAKERS["pdf"]("", ["x"]), "a.note", options).format == "pdf"


@pytest.mark.parametrize(
    ("script", "cause", "detail"),
    [
        ("import sys; sys.exit('bad header')", "failed", "status 1: bad header"),
        ("while True: print('x' * 999)", "truncated", "printed more than"),
    ],
)
def test_a_failing_command(script, cause, detail):
    options = msgspec.structs.replace(python(script), limits=Limits(text=1000))
    warning = extract(b"x", "a.note", options).warnings[0]
    assert (warning.cause, detail in warning.detail) == (cause, True)


def test_a_hung_command_is_ended_with_its_children():
    hang = Command(command=("sh", "-c", "sleep 60 & echo $!; wait"), extensions=("note",))
    result = extract(b"x", "a.note", Options(commands=(hang,)), seconds=0.5)
    assert causes(result) == ["failed"]
    command_line = Path(f"/proc/{int(result.text)}/cmdline")
    for _ in range(200):
        try:
            if not command_line.read_bytes():
                return
        except OSError:
            return
        time.sleep(0.01)
    pytest.fail("the child still runs")


def test_a_missing_program_is_named_and_awaited(tmp_path):
    program = tmp_path / "reader"
    options = Options(commands=(Command(command=(str(program),), extensions=("note",)),))
    result = extract(b"x", "a.note", options)
    assert (causes(result), is_stale(result.recipe, options)) == (["missing-tool"], False)
    program.touch(0o755)
    assert is_stale(result.recipe, options)
