from datetime import UTC, datetime, timedelta

import pytest

from query.shelf import Shelf, cases

NOW = datetime(2026, 3, 31, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    def file(name, **fields):
        return {"url": f"https://files.test/{name}", **fields}

    documents = {
        "phrase": "our travel policy",
        "swapped": "policy on travel",
        "r": "red",
        "g": "green",
        "rg": "red green",
        "gb": "green blue",
        "close": "pump valve " + "filler " * 40,
        "far": "pump " + "filler " * 40 + "valve",
        "beyond": "pump " + "filler " * 60 + "valve",
        "swim": "swim",
        "swimming": "swimming",
        "room": "booking rooms",
        "book": "a book",
        "of": "head of sales",
        "for": "head for sales",
        "signs": 'R&D on the 27" screen and more',
        "xls": file("Sums.XLS", title="Site Plan", size=5001, modified=NOW - timedelta(8)),
        "xlsx": file("sums.xlsx", title="Site map", size=100, modified=NOW - timedelta(10)),
        "bare": file("sums", size=33, modified=datetime(1998, 6, 1, 9, 0, 1, tzinfo=UTC)),
        "meta": {"author": "Ana Ruiz", "properties": {"part": "steel gasket", "final": True}},
        "recent": {"modified": NOW - timedelta(minutes=5), "properties": {"final": False}},
    }
    return Shelf(tmp_path_factory.mktemp("classic"), documents)


@cases("""
    travel policy => phrase
    "travel policy" => phrase
    red & green => rg
    red&green => rg
    red AND green => rg
    red | blue => gb r rg
    red Or blue => gb r rg
    red &! green => r
    red & ! green => r
    red and not green => r
    red | green & blue => gb r rg
    (red | green) & blue => gb
    @size > 0 & ! @size > 100 => bare xlsx
    not @size > 100 and @size > 0 => bare xlsx
    pump ~ valve => close far
    pump near valve => close far
    pump ~ filler ~ valve => beyond close far
    red & pump ~ valve =>
    (pump | red) near (valve | green) => close far rg
    trav* => phrase swapped
    travel pol* => phrase
    swim => swim
    swim** => swim swimming
    $contents how do I book a room => book room
    $contents red AND NOT blue* => gb r rg
    @contents pump => beyond close far
    @contents (red | blue) => gb r rg
    @all pump => beyond close far
    @all gasket => meta
    @all steel gasket => meta
    @all ruiz => meta
    @contents > 5 =>
    @contents = red =>
    #contents re* =>
    #all re* =>
    @size > 5000 => xls
    @size>5000 => xls
    @size <= 100 => bare xlsx
    @size = 0x21 => bare
    @size != 100 & @size > 0 => bare xls
    @size 100 => xlsx
    @DocTitle = Site Plan => xls
    @DocTitle = "site plan" | red => r rg xls
    @DocTitle = Site Plan and @size > 1 => xls
    @DocTitle site => xls xlsx
    @DocAuthor ana => meta
    $DocTitle maps of towns => xlsx
    @final = t => meta
    @final = false => recent
    @write > 1998/6/1 09:00:00 => bare recent xls xlsx
    @write > 98/6/1 09:00:01 => recent xls xlsx
    @write < 98/6/2 => bare
    @write > -1w2d => recent xls
    @write > -6n => recent
    @write > -4n =>
    @write > -1m => recent xls xlsx
    @write < -20y => bare
    #filename *.xls => xls
    #filename *.xls? => xlsx
    #filename sums. => bare
    #filename sums.* => bare xls xlsx
    #filename *.xls | red => r rg xls
    (#filename *.xls) => xls
    #DocTitle Site* => xls xlsx
    #DocTitle "Site p*" => xls
    #path *files.test* => bare xls xlsx
    "head of sales" => for of
    "head sales" =>
    travel; policy. => phrase
    "travel, policy" => phrase
    "R&D" => signs
    "screen and more" => signs
    "27"" screen" => signs
    @nowhere red =>
""")
def test_the_dialect(shelf, monkeypatch, query, expected):
    monkeypatch.setattr("stook.query.dates.now", lambda: NOW)
    assert shelf.found(query, dialect="classic") == expected


def test_near_ranks_the_closer_higher(shelf):
    assert shelf.ranked("pump near valve", dialect="classic") == "close far"


def test_free_text_ranks_the_best_match_first(shelf):
    assert shelf.ranked("$contents how do I book a room", dialect="classic") == "room book"


@pytest.mark.parametrize(
    ("query", "cause", "pointed"),
    [
        ("pump,valve", "vector queries", ",valve"),
        ("pump, valve", "vector queries", ", valve"),
        ('pump*, valve[50], "check valve"[400]', "vector", ', valve[50], "check valve"[400]'),
        ('"check valve"[400]', "vector queries", "[400]"),
        ("@attrib ^a 0x21", "bit tests", "^a 0x21"),
        ("@attrib ^s 0x21", "bit tests", "^s 0x21"),
        ("@v = {1, 2}", "lists", "{1, 2}"),
        ("@v >^a 5", "lists", "^a 5"),
        ("@v =^s 5", "lists", "^s 5"),
        ("#filename *.|(doc|,xls|)", "regular expressions", "|(doc|,xls|)"),
        ('#filename "*.|(doc|,xls|)"', "regular expressions", '|(doc|,xls|)"'),
        ("#filename |[a-c]*", "regular expressions", "|[a-c]*"),
        ("red & @size > big", "size takes a number", "big"),
        ("@size big", "size takes a number", "big"),
        ("@write > 98/13/1", "takes a date", "98/13/1"),
        ("@size >", "needs a value", ""),
        ("#size 1*", "not text", "1*"),
        ("@write > -9999y", "too long ago", "-9999y"),
        ("red near @size > 1", "NEAR takes words", "near @size > 1"),
    ],
)
def test_what_is_wrong_or_left_out_is_pointed_at(shelf, query, cause, pointed):
    said, rest = shelf.refused(query, dialect="classic")
    assert cause in said
    assert rest == pointed
