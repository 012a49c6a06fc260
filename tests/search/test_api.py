"""The Python API and the shape of an answer."""

import json
import pickle
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stook
from index import others
from index.rig import HR, IN_HR, add, found, page, run
from stook import UNRESTRICTED, Catalog, Searcher

EXAMPLE = """
import stook

catalog = stook.Catalog.create("hr.catalog", language="en")
with catalog.writer() as writer:
    writer.add(stook.Document(
        url="https://hr/leave", title="Leave policy", body="Annual leave is 25 days.",
        access=stook.Access.of(allow=["group:staff"], deny=["user:bob"]),
        properties={"category": "policy"}))
    writer.set_access("https://hr/pay", stook.Access.of(allow=["group:hr"]))
    writer.delete("https://hr/old")
catalog.compact()

alice = stook.Viewer(["user:alice", "group:staff"])
results = stook.Catalog.open("hr.catalog").search("annual leave", viewer=alice, limit=10)
print(results.total, results.hits[0].url, results.hits[0].score > 0, results.hits[0].catalog)
print(catalog.count("leave", viewer=stook.UNRESTRICTED), catalog.count("leave"))
print(catalog.count("leave", viewer=stook.Viewer(["user:Bob", "group:staff"])))

hr, wiki = catalog, stook.Catalog.create("wiki")
print(stook.Searcher([hr, wiki]).search("leave", viewer=alice).total)
"""


@pytest.fixture
def catalog(tmp_path):
    return Catalog.create(tmp_path / "main", language="en")


def test_a_first_script_needs_no_main_guard(tmp_path):
    (tmp_path / "first.py").write_text(EXAMPLE)
    done = subprocess.run(
        [sys.executable, "-W", "error", "first.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stderr, done.stdout) == ("", "1 https://hr/leave True hr.catalog\n1 0\n0\n1\n")


def test_an_answer(catalog):
    known = {"size": 18211, "author": "HR", "properties": {"category": "policy"}}
    when = datetime(2026, 3, 2, 9, 15, tzinfo=UTC)
    add(catalog, page("a.docx", "Annual leave", title="Policy", modified=when, **known))
    results = catalog.search("leave")
    answer = results.to_dict()
    hit = {
        "url": "x:/a.docx",
        "title": "Policy",
        "score": results.hits[0].score,
        "catalog": "main",
        "snippet": "Annual leave",
        "highlights": [[7, 12]],
        "filetype": "docx",
        "modified": "2026-03-02T09:15:00Z",
        **known,
    }
    assert answer == {"total": 1, "hits": [hit], "refiners": {}, "suggestion": None, "missing": []}
    assert json.loads(json.dumps(answer)) == msgpack.unpackb(msgpack.packb(answer)) == answer


def test_unknown_values_are_null(catalog):
    (hit,) = add(catalog, page("a")).search("leave").to_dict()["hits"]
    assert [hit[key] for key in ("filetype", "size", "modified", "author")] == [None] * 4


def test_highlights_count_code_points(catalog):
    add(
        catalog, page("a", "filler " * 500 + "😀 <b>é\r\n\t𝒳 Leaves 😀 cafe\u0301 " + "more " * 500)
    )
    (hit,) = catalog.search("leave café").hits
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["Leaves", "cafe\u0301"]


def test_without_count_only_the_total_is_missing(catalog):
    add(catalog, *map(page, range(20)))
    counted = catalog.search("leave").to_dict()
    assert catalog.search("leave", count=False).to_dict() == {**counted, "total": None}


def test_hits_can_be_read_after_their_files_are_gone(catalog):
    add(catalog, page("a"), page("b"))
    results, expected = catalog.search("leave"), catalog.search("leave").to_dict()
    add(catalog, page("a", "other"), page("b", "other")).compact()
    shutil.rmtree(catalog.path)
    assert results.to_dict() == expected


def test_a_catalog_stays_where_it_was_opened(catalog, monkeypatch):
    monkeypatch.chdir(catalog.path)
    here = Catalog.open(".")
    monkeypatch.chdir("/")
    assert (here.name, found(add(here, page("a")))) == ("main", ["a"])


def test_pages_of_equal_scores_neither_repeat_nor_skip(catalog):
    when = datetime(2026, 3, 2, tzinfo=UTC)
    pages = [page(n, f"leave other{'x' * n}", modified=when) for n in range(25)]

    def paged():
        answers = [catalog.search("leave", offset=offset) for offset in (0, 10, 20, 30)]
        assert [(each.total, len(each.hits)) for each in answers] == [
            (25, size) for size in (10, 10, 5, 0)
        ]
        assert len({hit.score for each in answers for hit in each.hits}) == 1
        return [hit.url for each in answers for hit in each.hits]

    add(catalog, *pages)
    first = paged()
    assert len(set(first)) == 25
    for start in range(3):
        add(catalog, *reversed(pages[start::3]))
        assert paged() == first
    catalog.compact()
    assert paged() == first


def test_limits_from_none_to_ten_thousand(catalog):
    add(catalog, *map(page, range(10_005)))
    for limit, offset, hits in [(0, 0, 0), (10_000, 0, 10_000), (10, 10_000, 5), (1, 10**9, 0)]:
        results = catalog.search("leave", limit=limit, offset=offset)
        assert (results.total, len(results.hits)) == (10_005, hits)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("limit", value) for value in (-1, 10_001, 1 << 70, 1.5, "10", None)),
        *(("offset", value) for value in (-1, 1 << 70, "0")),
        *(("viewer", value) for value in ("user:alice", ["user:alice"], [], False, HR)),
        *(("match", value) for value in ("some", None)),
        *(("query", value) for value in (None, b"leave", ["leave"])),
    ],
)
def test_a_wrong_argument_is_named(catalog, name, value):
    for searchable in (catalog, Searcher([catalog])):
        with pytest.raises(stook.UsageError, match=name):
            searchable.search(**{"query": "leave", name: value})


def test_a_malformed_query_gives_the_place_and_the_cause(catalog):
    too_deep = "😀" * 1000 + " " + "(" * 1000 + "leave" + ")" * 1000
    with pytest.raises(stook.QueryError) as raised:
        catalog.search(too_deep)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.query, too_deep[error.position]) == (too_deep, "(")
    assert error.cause in str(error)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    pages = page("a", "Annual leave 日本 C++ é"), page("b", "leave", HR)
    return add(Catalog.create(tmp_path_factory.mktemp("small")), *pages)


PIECES = ["leave", "日本", "C++", " AND ", " OR ", "NOT ", *'-()"*: \0\ud800\u0301']


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.characters()).map("".join))
def test_any_text_is_answered_or_refused_as_a_query(small, query):
    try:
        results = small.search(query)
    except stook.QueryError as error:
        assert 0 <= error.position <= len(query)
    else:
        assert [hit["url"] for hit in results.to_dict()["hits"]] == ["x:/a"] * small.count(query)


def test_every_error_derives_from_one():
    errors = [getattr(stook, name) for name in stook.__all__ if name.endswith("Error")]
    assert len(errors) > 1 and all(issubclass(error, stook.Error) for error in errors)


def test_one_address_in_two_catalogs_is_two_documents(catalog, tmp_path):
    other = add(Catalog.create(tmp_path / "another", "en"), page("a"))
    (tmp_path / "link").symlink_to(other.path)
    searcher = Searcher([catalog, Catalog.open(tmp_path / "link"), other, catalog])
    add(catalog, page("a"))
    assert [hit.catalog for hit in searcher.search("leave").hits] == ["another", "main"]


def test_32_catalogs_need_few_descriptors_and_33_are_refused(tmp_path):
    catalogs = [add(Catalog.create(tmp_path / str(n)), page("first")) for n in range(32)]
    assert run(others.search_with_few_descriptors, tmp_path) == ["first"] * 32 + ["second"] * 32
    with pytest.raises(stook.UsageError, match="32"):
        Searcher([*catalogs, Catalog.create(tmp_path / "32")])


def test_a_searcher_takes_only_catalogs(catalog):
    for wrong in (catalog, [catalog.path], "main", None):
        with pytest.raises(stook.UsageError, match="Catalog"):
            Searcher(wrong)


def test_hidden_documents_change_no_byte_of_an_answer(catalog):
    def answers():
        queries = ["leave", "leaves", "lea*", '"annual leave"', "annual OR pay", "leave -pay"]
        return json.dumps([catalog.search(query, limit=2).to_dict() for query in queries])

    add(catalog, page("a", "annual leave"), page("b", "leave, leave and pay"), page("c", "leaving"))
    before = answers()
    add(catalog, *(page(n, "annual leaves pay " * n, HR, title="leave") for n in range(200)))
    assert answers() == before
    catalog.compact()
    assert answers() == before
    assert catalog.count("pay", viewer=IN_HR) == catalog.count("pay", viewer=UNRESTRICTED) == 200
