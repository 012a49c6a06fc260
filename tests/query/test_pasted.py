"""Text that was never meant as a query, and queries past the limits."""

import random

import pytest

import stook
from query.shelf import Shelf, cases

both_dialects = pytest.mark.parametrize("dialect", ["kql", "classic"])


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    documents = {
        "leave": "annual leave",
        "report": "leave the annual report",
        "monitor": '27" monitor stand',
        "ticket": "see ticket:8812 at 10:30",
        "link": "read https://wiki.test/a/b.html?x=1&y=2#top or https://wiki.test/~ana/Pump_(oil)",
        "page": {"url": "https://wiki.test/a/b.html", "body": "walnut"},
        "drive": r"saved in C:\Users\ana\Q3 plan.docx and \\files\hr\pay.xlsx",
        "share": {"url": "smb://files/hr/pay.xlsx", "body": "walnut"},
        "local": {"url": "file:///srv/hr/notes.txt", "body": "walnut"},
        "french": "Les congés sont dans le guide.",
        "mail": "Re: budget 🎉 party",
        "chat": "ask @ana about #launch at $USD rates! Not now",
        "odd": {"properties": {"file": "x", "c": "x", "re": "x", "https": "x"}},
    }
    return Shelf(tmp_path_factory.mktemp("pasted"), documents)


@both_dialects
@cases(r"""
    “annual leave” => leave
    „annual leave“ => leave
    « annual leave » => leave
    27" monitor => monitor
    27” monitor => monitor
    "monitor stand => monitor
    monitor stand" => monitor
    'monitor stand' => monitor
    ‘monitor stand’ => monitor
    (monitor stand => monitor
    monitor stand) => monitor
    monitor) (stand => monitor
    [monitor stand => monitor
    monitor () => monitor
    monitor "" => monitor
    monitor - stand => monitor
    monitor – stand => monitor
    monitor stand? => monitor
    monitor, => monitor
    monitor * => monitor
    monitor AND => monitor
    monitor NEAR => monitor
    congés AND => french
    monitor OR => monitor
    monitor NOT => monitor
    monitor AND NOT => monitor
    (monitor AND) => monitor
    AND monitor => monitor
    monitor AND AND stand => monitor
    monitor & => monitor
    monitor && stand => monitor
    monitor | => monitor
    ticket:8812 => ticket
    10:30 => ticket
    https://wiki.test/a/b.html?x=1&y=2#top => link
    https://wiki.test/a/b.html#top => page
    https://wiki.test/a/b.html => link page
    <https://wiki.test/a/b.html> => link page
    https://wiki.test/~ana/Pump_(oil) => link
    file:///srv/hr/notes.txt => local
    /srv/hr/notes.txt => local
    C:\Users\ana\Q3 plan.docx => drive
    "C:\Users\ana\Q3 plan.docx" => drive
    \\files\hr\pay.xlsx => drive share
    "\\FILES\hr\pay.xlsx" => drive share
    Re: budget => mail
    RE: Budget 🎉 => mail
    🎉 =>
    ask @ana => chat
    #launch => chat
    $USD => chat
    ask @ana about #launch at => chat
    rates! => chat
    --monitor => monitor
""")
def test_it_is_searched_as_text(shelf, dialect, query, expected):
    assert shelf.found(query, dialect=dialect) == expected


@both_dialects
@pytest.mark.parametrize(
    "query",
    ["monitor\u00a0stand", "\ufeffmonitor\tstand\r\n", "moni\u00adtor\u200b", "monitor\0\ud800"],
)
def test_invisible_characters_do_no_harm(shelf, dialect, query):
    assert shelf.found(query, dialect=dialect) == "monitor"


def test_a_pasted_address_puts_its_own_document_first(shelf):
    assert shelf.ranked("https://wiki.test/a/b.html") == "page link"


def test_a_long_passage_finds_its_document(tmp_path):
    text = " ".join(f"Clause {n} (see note: {n}) applies -- in full." for n in range(80))
    shelf = Shelf(tmp_path, {"terms": text, "other": "Clause 1"})
    assert shelf.found(text) == shelf.found(f'"{text}"') == "terms"
    assert shelf.found(text, dialect="classic") == "terms"
    assert shelf.ranked(text, match="any") == "terms other"


@both_dialects
@pytest.mark.parametrize(
    ("query", "cause"),
    [
        pytest.param("word " * 200_000, "up to 4096 characters", id="length"),
        pytest.param("(" * 2000 + "word", "nest up to", id="brackets"),
        pytest.param("NOT " * 1000 + "word", "nest up to", id="not"),
        pytest.param("word NEAR " * 400 + "word", "nest up to", id="near"),
        pytest.param("a* OR " * 600 + "word", "restrictions", id="prefixes"),
    ],
)
def test_limits(shelf, dialect, query, cause):
    assert cause in shelf.refused(query, dialect=dialect)[0]


PIECES = r"""
    ( ) ( ) " " “ ” * ** + - : = < > <> >= != .. , & | ! ~ @ # $ ^a { [5] ? . / \ \\ % ' AND OR NOT
    and or near NEAR NEAR(2) ONEAR XRANK(cb=1) XRANK(cb=-1) XRANK( WORDS( ALL( ANY( NONE( the leave
    annual monitr 北京 ß İ ² ٣ 🎉 title: title= size: size> modified: created< path: site: filetype:
    filename: author: language: c: c> contents: all: @size @write @title @path @all @contents @c
    $contents $title #filename #path 0 1 -1 1e308 1e999 0x1F 2.5MB 9999 0000 2026-03 2026-02-30
    9999-12-31T23:59:59-23:59 0001-01-01 98/6/1 -1w -999999d today true https://wiki.test/a smb://
""".split()  # noqa: SIM905


def random_queries(seed: int, count: int):
    choose = random.Random(seed)
    for _ in range(count):
        pieces = choose.choices([*PIECES, "\0", "\x01", "\udc80", "\n"], k=choose.randint(1, 8))
        yield "".join(piece + choose.choice(("", " ")) for piece in pieces)


@both_dialects
def test_any_text_is_answered_or_pointed_at(shelf, dialect):
    answered = 0
    for query in random_queries(1, 2500):
        try:
            results = shelf.catalog.search(query, dialect=dialect)
        except stook.errors.QueryError as error:
            assert 0 <= error.position <= len(error.query), query
            continue
        answered += 1
        urls = [hit["url"] for hit in results.to_dict()["hits"]]
        matches = not shelf.catalog.unmatched(shelf.urls["leave"], query, dialect)
        assert results.more or matches == (shelf.urls["leave"] in urls), query
        shelf.catalog.complete(query)
    assert answered > 1500
