from datetime import UTC, datetime

import pytest

from query.shelf import Shelf, cases


def apart(words: int) -> str:
    return "pump " + "filler " * words + "valve"


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    documents = {
        "phrase": "our travel policy",
        "swapped": "policy on travel or trips",
        "travel": "travelling light",
        "screen": 'a 27" screen AND stand',
        "gap0": apart(0),
        "gap3": apart(3),
        "gap4": apart(4),
        "gap8": apart(8),
        "gap9": apart(9),
        "back": "valve pump",
        "r": "red",
        "g": "green",
        "b": "blue",
        "rg": "red green",
        "rb": "red blue",
        "gb": "green blue",
        "rgb": "red green blue",
        "car": "car sale",
        "car2": "car hire",
        "auto": "auto sale",
    }
    return Shelf(tmp_path_factory.mktemp("words"), documents)


@cases("""
    travel policy => phrase swapped
    TRAVEL Policy => phrase swapped
    travel or policy => phrase swapped
    "travel policy" => phrase
    "travel" => phrase swapped
    travel => phrase swapped travel
    trav* => phrase swapped travel
    "travel pol*" => phrase
    "travel pol"* => phrase
    "trav* policy" =>
    *avel =>
    red AND green => rg rgb
    red OR green => g gb r rb rg rgb
    red AND NOT green => r rb
    red NOT (green OR blue) => r
    +red -green => r rb
    red -"red green" => r rb
    (red OR green) blue => gb rb rgb
    ( red OR green )blue => gb rb rgb
    red OR green AND blue => gb r rb rg rgb
    red green OR blue => rb rg rgb
    pump NEAR valve => back gap0 gap3 gap4 gap8
    pump NEAR(3) valve => back gap0 gap3
    pump NEAR(n=3) valve => back gap0 gap3
    pump NEAR(N = 3) valve => back gap0 gap3
    pump NEAR(0) valve => back gap0
    pump NEAR() valve => back gap0 gap3 gap4 gap8
    pump ONEAR valve => gap0 gap3 gap4 gap8
    pump ONEAR(3) valve => gap0 gap3
    pumps NEAR(0) valv* => back gap0
    red NEAR(0) (green OR blue) => rb rg rgb
    red NEAR(0) green NEAR(0) blue => rgb
    WORDS(car, auto) => auto car car2
    WORDS(car auto) => auto car car2
    WORDS("travel policy", auto) => auto phrase
    WORDS("travel policy","red blue") => phrase rb
    ALL(red green blue) => rgb
    ALL("red green" blue) => rgb
    ANY(car auto trips) => auto car car2 swapped
    red NONE(green blue) => r
    red XRANK(cb=100) green => r rb rg rgb
    "27"" screen" => screen
    "AND" => screen
""")
def test_words_and_operators(words, query, expected):
    assert words.found(query) == expected


def test_not_alone_finds_the_rest(words):
    assert words.catalog.count("NOT red") == words.catalog.count("-red") == len(words.urls) - 4


def scores(shelf, query):
    hits = shelf.catalog.search(query).hits
    return dict(zip(shelf.names(hits).split(), (hit.score for hit in hits), strict=True))


def test_words_ranks_its_terms_as_one(words):
    either, alike = scores(words, "car OR auto"), scores(words, "WORDS(car, auto)")
    assert either["auto"] > either["car"]
    assert alike["auto"] == alike["car"]


def test_titles_names_closeness_and_repeats_count(tmp_path):
    documents = {
        "far": "oil aa bb cc dd ee ff gg hh ii pump",
        "close": "oil pump aa bb cc dd ee ff gg hh ii",
        "title": {"title": "Gasket", "body": "aa bb cc"},
        "name": {"url": "file:///flange", "body": "aa bb cc"},
        "body": "gasket flange aa bb",
        "ant": "ant",
        "bee": "bee",
    }
    shelf = Shelf(tmp_path, documents)
    assert shelf.ranked("oil pump") == "close far"
    assert (shelf.ranked("gasket"), shelf.ranked("flange")) == ("title body", "name body")
    assert shelf.ranked("ant bee ant", match="any") == "ant bee"
    assert shelf.ranked("bee ant bee", match="any") == "bee ant"


def test_boosts_add_up(words):
    plain = scores(words, "red")
    boosted = scores(words, "(red XRANK(cb=10) green) XRANK(cb=20) blue")
    gains = {name: boosted[name] - plain[name] for name in boosted}
    assert gains == pytest.approx({"r": 0, "rg": 10, "rb": 20, "rgb": 30})


def at(*figures):
    return datetime(*figures, tzinfo=UTC)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    def file(name, title, size, modified, author=None):
        url = f"https://files.test/{name}"
        return {"url": url, "title": title, "size": size, "modified": modified, "author": author}

    documents = {
        "site": file("1.pdf", "Site plan", 100, at(2026, 3, 10), "Ops Team"),
        "plans": file("2.docx", "Plans for the site", 200, at(2026, 3, 10, 8, 15), "Ops"),
        "plan": file("3.docx", "Title plan", 9, at(2026, 3, 11, 23, 59, 59), "Ana Ruiz"),
        "pay": file("4.txt", "Pay", 8, at(2025, 12, 31), "ops"),
        "bare": {"body": "plan"},
    }
    return Shelf(tmp_path_factory.mktemp("files"), documents)


@cases("""
    title:plan => plan site
    TITLE:Plan => plan site
    title: plan => plan
    title :plan => plan
    title:"site plan" => site
    title:pla* => plan plans site
    title:"site pl*" => site
    title:"site pl" =>
    title:"si* plan" =>
    title="Site plan" => site
    title="site  PLAN" => site
    title=plan =>
    title:(pay OR site) => pay plans site
    title:(site plan) => plans site
    title:(plan -site) => plan
    title:* => pay plan plans site
    NOT title:* => bare
    -title:plan +title:site => plans
    size:100 => site
    size=100 => site
    size<9 => pay
    size>9 => plans site
    size<=9 => pay plan
    size>=9 => plan plans site
    size:100..200 => plans site
    size:100.. => plans site
    size:..9 => pay plan
    size>0.1KB => plans
    size:(8 OR 9) => pay plan
    size:* => pay plan plans site
    size>8 size<100 => plan
    filetype<>pdf => bare pay plan plans
    filetype:pdf filetype:docx => plan plans site
    filetype:pdf FileExtension:docx => plan plans site
    filetype:pdf AND filetype:docx =>
    filetype:(pdf OR txt) => pay site
    filetype:.PDF => site
    filetype:*.pdf => site
    filetype:doc* => plan plans
    author:ops filetype:pdf filetype:docx => plans site
    author=ops => pay plans
    title:plan title:pay NOT title:site => pay plan
    filename:3.docx => plan
    filename=3.docx => plan
    filename:*.docx => plan plans
    modified:2026-03-10 => plans site
    LastModifiedTime=2026-03-10 => plans site
    modified:2026-03-10..2026-03-11 => plan plans site
    modified>2026-03-10 => plan
    modified>=2026-03-10 => plan plans site
    modified<2026-03-10 => pay
    modified<=2026-03-10 => pay plans site
    modified:2026-03-10T08:15:00 => plans
    modified:2026-03-10T08:15:00Z => plans
    modified:2026-03-10T08:15:00.0000000Z => plans
    modified>2026-03-10T08:14:59.9 => plan plans
    modified:2026-03 => plan plans site
    modified:2025 => pay
    modified<9999-12-31 => pay plan plans site
    modified>0001-01-01 => pay plan plans site
    NOT modified:* => bare
""")
def test_restrictions(files, query, expected):
    assert files.found(query) == expected


@pytest.mark.parametrize(
    ("query", "cause", "pointed"),
    [
        ("plan size>big", "size takes a number", "big"),
        ("size>size", "size takes a number", "size"),
        ("size:1..lots plan", "size takes a number", "1..lots plan"),
        ("size>1..5", "size takes a number", "1..5"),
        ("size:(8 OR big)", "size takes a number", "big)"),
        ("北京 modified:2026-13-01", "modified takes a date", "2026-13-01"),
        ("modified:this year", '"last month"', "this year"),
        ("modified>10/03/2026", "such as 2026-03-10", "10/03/2026"),
        ("title>plan", "title is text", "plan"),
        ("filetype:(pdf NEAR doc)", "takes values joined by", "(pdf NEAR doc)"),
        ("pay NEAR title:plan", "NEAR takes words", "NEAR title:plan"),
        ("pay NEAR(-1) plan", "from 0 up", "(-1) plan"),
        ("WORDS(title:plan pay)", "WORDS takes words", "WORDS(title:plan pay)"),
        *(
            (f"pay XRANK({boost}=1) plan", "only boost that XRANK takes is cb", f"({boost}=1) plan")
            for boost in ("rb", "pb", "avgb", "stdb", "nb")
        ),
        ("pay XRANK(n=5) plan", "needs a cb", "(n=5) plan"),
        ("", "empty", ""),
        ("AND OR", "nothing to search for", "AND OR"),
    ],
)
def test_a_mistake_is_pointed_at(files, query, cause, pointed):
    said, rest = files.refused(query)
    assert cause in said
    assert rest == pointed


def test_a_mistake_in_a_filter_is_pointed_at(files):
    assert files.refused("plan", filter="title:site size>big")[1] == "big"
