import os
import stat
from datetime import UTC, date, datetime, timedelta, timezone

import pytest

import stook
from index.rig import HR, IN_HR, IN_STAFF, PUBLIC, STAFF, add, files, found, page, state
from stook import Catalog, Document


def test_changes_appear_together_at_the_commit(catalog):
    add(catalog, page("old"), page("pay"))
    with catalog.writer() as writer:
        writer.add(page("new"))
        writer.delete("x:/old")
        writer.set_access("x:/pay", HR)
        assert found(catalog, viewer=None) == ["old", "pay"]
    assert found(catalog, viewer=None) == ["new"]
    assert found(catalog, viewer=IN_HR) == ["new", "pay"]


@pytest.mark.parametrize("memory", [1, 1 << 28])
def test_changes_apply_in_the_order_they_were_made(catalog, memory):
    with catalog.writer(memory=memory) as writer:
        writer.delete("x:/back")
        writer.set_access("x:/open", HR)
        for name in ("back", "open", "gone", "closed", "twice", "revived"):
            writer.add(page(name))
        writer.delete("x:/gone")
        writer.set_access("x:/gone", PUBLIC)
        writer.set_access("x:/closed", HR)
        writer.add(page("twice", "second", language="de"))
        writer.delete("x:/revived")
        writer.add(page("revived"))
    assert found(catalog, viewer=None) == ["back", "open", "revived"]
    assert found(catalog) == ["back", "closed", "open", "revived"]
    assert found(catalog, "second") == ["twice"]


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
@pytest.mark.parametrize("memory", [1, 1 << 28])
def test_an_exception_commits_nothing_and_leaves_no_files(catalog, memory, error):
    add(catalog, page("old"))
    before = state(catalog.path), files(catalog.path)
    with pytest.raises(error), catalog.writer(memory=memory) as writer:
        writer.add(page("a"))
        writer.add(page("b"))
        writer.delete("x:/old")
        raise error
    assert (state(catalog.path), files(catalog.path)) == before


def test_rollback_forgets_only_what_came_after_the_last_commit(catalog):
    with catalog.writer() as writer:
        writer.add(page("first"))
        writer.commit()
        writer.add(page("forgotten"))
        writer.delete("x:/first")
        writer.rollback()
        writer.add(page("last"))
    assert found(catalog) == ["first", "last"]


def test_a_writer_refuses_changes_after_its_block(catalog):
    with catalog.writer() as writer:
        pass
    with pytest.raises(stook.UsageError, match="ended"):
        writer.add(page("late"))


def test_an_idle_writer_makes_no_commit(catalog):
    before = catalog.status()
    add(catalog)
    assert catalog.status() == before


def test_marks_are_saved_with_the_commit(catalog):
    with catalog.writer() as writer:
        writer.commit(marks={"a": "1", "b": "2", "ü\n": '"\0'})
        writer.commit(marks={"a": None, "b": "3", "absent": None})
        writer.add(page("a"))
    catalog.set_language("de")
    catalog.compact()
    assert Catalog.open(catalog.path).marks == {"b": "3", "ü\n": '"\0'}


def test_a_refused_commit_saves_no_marks(catalog):
    writer = catalog.writer()
    writer.add(page("pay", access=None))
    add(catalog, page("pay", access=HR))
    with pytest.raises(stook.DocumentError):
        writer.commit(marks={"a": "1"})
    assert catalog.marks == {}


def test_a_document_is_stored_as_given(catalog):
    when = datetime(1969, 3, 2, 9, 15, 0, 7, UTC)
    properties = {"text": "é", "n": -3, "x": 0.5, "yes": True, "when": when, "list": ["a", 1]}
    fields = {"author": "HR", "size": 0, "language": "de", "source": "share", "container": "x:/z"}
    document = page("a", "leave\r\n", HR & STAFF, title="Ｔ", modified=when, **fields)
    document.properties = properties
    add(catalog, document)
    add(catalog, page("b", source="wiki"))
    catalog.compact()
    assert catalog.document("x:/a") == document
    assert catalog.listing("x:/a") == ("x:/a", "share", "x:/z", HR & STAFF)
    assert [listing.url for listing in catalog.listings("wiki")] == ["x:/b"]
    assert catalog.document("x:/A") is catalog.listing("x:/A") is None


@pytest.mark.parametrize(
    ("modified", "shown"),
    [
        (datetime(2026, 3, 2, 9, 15), "2026-03-02T09:15:00Z"),
        (datetime(2026, 3, 2, 9, 15, tzinfo=timezone(timedelta(hours=2))), "2026-03-02T07:15:00Z"),
        (date(2026, 3, 2), "2026-03-02T00:00:00Z"),
        (datetime(1970, 1, 1), "1970-01-01T00:00:00Z"),
        (datetime.min, "0001-01-01T00:00:00Z"),
    ],
)
def test_times_are_shown_in_utc(catalog, modified, shown):
    add(catalog, page("a", modified=modified))
    assert catalog.search("leave").to_dict()["hits"][0]["modified"] == shown


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"url": ""}, "url"),
        ({"url": None}, "url"),
        ({"url": b"x:/a"}, "url"),
        ({"url": "x:/a\0b"}, "url"),
        ({"url": "x:/a\ud800"}, "url"),
        ({"url": "x:/" + "a" * 100_000}, "url"),
        ({"url": "smb://crawler:secret@host/share"}, "password"),
        ({"title": None}, "title"),
        ({"body": b"leave"}, "body"),
        ({"access": ["group:hr"]}, "access"),
        ({"access": IN_HR}, "access"),
        ({"modified": "2026-03-02"}, "modified"),
        ({"modified": 0}, "modified"),
        ({"size": -1}, "size"),
        ({"size": 1.5}, "size"),
        ({"author": ["HR"]}, "author"),
        ({"language": ["en"]}, "language"),
        ({"source": 5}, "source"),
        ({"container": "x:/z\0", "access": HR}, "container"),
        ({"properties": [("a", 1)]}, "properties"),
        ({"properties": {1: "a"}}, "name"),
        ({"properties": {"rate": float("nan")}}, "rate"),
        ({"properties": {"rate": 1 << 64}}, "rate"),
        ({"properties": {"rate": {"nested": 1}}}, "rate"),
    ],
)
def test_a_bad_field_is_named_and_costs_only_its_document(catalog, fields, named):
    with catalog.writer() as writer:
        writer.add(page("before"))
        with pytest.raises(stook.DocumentError, match=named) as raised:
            writer.add(Document(**{"url": "x:/before", "body": "leave", **fields}))
        writer.add(page("after", access=HR))
    assert "secret" not in str(raised.value)
    assert found(catalog) == ["after", "before"]
    assert found(catalog, viewer=IN_STAFF) == ["before"]


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda catalog: catalog.writer(memory=0), "memory"),
        (lambda catalog: catalog.writer(memory="1G"), "memory"),
        (lambda catalog: catalog.writer(threads=0), "threads"),
        (lambda catalog: catalog.writer().add({"url": "x:/a"}), "Document"),
        (lambda catalog: catalog.writer().delete(None), "url"),
        (lambda catalog: catalog.writer().set_access("x:/a", None), "Access"),
        (lambda catalog: catalog.writer().set_access("x:/a", ["group:hr"]), "Access"),
        (lambda catalog: catalog.writer().commit(marks={"a": 1}), "marks"),
        (lambda catalog: catalog.set_language("klingon"), "klingon"),
    ],
)
def test_a_wrong_argument_is_named(catalog, call, named):
    with pytest.raises(stook.UsageError, match=named):
        call(catalog)


def test_set_language_changes_the_stems_and_nothing_else(catalog):
    add(catalog, page("z", "Häuser walking", HR), page("z#m", "leave", HR, container="x:/z"))
    documents, other = state(catalog.path)[2], Catalog.open(catalog.path)
    for language, stems in [("de", [1, 0]), ("none", [0, 0]), ("en", [0, 1])]:
        catalog.set_language(language)
        assert other.language == language
        assert [other.count(word, viewer=IN_HR) for word in ("Haus", "walks")] == stems
        assert state(catalog.path)[2] == documents
    with catalog.writer() as writer:
        writer.delete("x:/z")
    assert catalog.status().documents == 0


def test_a_writer_does_not_commit_words_of_a_former_language(catalog):
    with pytest.raises(stook.CatalogError, match="language"), catalog.writer() as writer:
        writer.add(page("a"))
        catalog.set_language("none")
    assert found(catalog) == []


def test_a_catalog_is_private_whatever_the_umask(tmp_path):
    umask = os.umask(0)
    try:
        path = add(Catalog.create(tmp_path / "main"), page("a")).path
    finally:
        os.umask(umask)
    assert {stat.S_IMODE(file.stat().st_mode) & 0o77 for file in [path, *path.iterdir()]} == {0}


def test_create_overwrites_nothing(catalog, tmp_path):
    add(catalog, page("a"))
    with pytest.raises(stook.CatalogError, match="already"):
        Catalog.create(catalog.path)
    with pytest.raises(stook.CatalogError, match="not empty"):
        Catalog.create(tmp_path)
    with pytest.raises(stook.UsageError, match="klingon"):
        Catalog.create(tmp_path / "other", language="klingon")
    assert os.listdir(tmp_path) == ["main"]
    assert found(catalog) == ["a"]


def test_opening_what_is_no_catalog_creates_nothing(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path, tmp_path / "absent", tmp_path / "file"):
        assert not Catalog.exists(path)
        with pytest.raises(stook.CatalogError, match="no catalog"):
            Catalog.open(path)
    assert os.listdir(tmp_path) == ["file"]
