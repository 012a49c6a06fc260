"""Cases that random documents seldom make, with their right answers."""

from datetime import datetime

import pytest

from index.rig import HR, add, page
from stook import Catalog, Configuration, Property, UsageError


@pytest.fixture
def catalog(tmp_path):
    return Catalog.create(tmp_path / "main", "en")


def scores(catalog, query):
    return {hit.url: hit.score for hit in catalog.search(query)}


@pytest.mark.parametrize(
    "query",
    [
        "ant NEAR(1) bee NEAR(0) cow",
        "ant ONEAR(1) bee ONEAR(0) cow",
        "cow NEAR(0) (bee NEAR(1) ant)",
    ],
)
def test_a_chain_of_near_tries_every_occurrence(catalog, query):
    add(catalog, page("a", "ant bee bee cow"), page("b", "ant bee dog cow"))
    assert list(scores(catalog, query)) == ["x:/a"]


@pytest.mark.parametrize(("boost", "boosted"), [(100, "x:/both"), (-100, "x:/left")])
def test_xrank_boosts_only_the_matches_of_its_left_side(catalog, boost, boosted):
    bodies = {"both": "ant bee", "left": "ant dog", "right": "cow bee", "neither": "cow dog"}
    add(catalog, *(page(name, body) for name, body in bodies.items()))
    plain = scores(catalog, "ant OR cow")
    expected = plain | {boosted: plain[boosted] + 100}
    assert scores(catalog, f"(ant XRANK(cb={boost}) bee) OR cow") == expected


def test_the_order_of_synonyms_does_not_matter(catalog):
    add(catalog, page("a", "car x auto dog"), page("b", "dog"))
    assert scores(catalog, 'WORDS(car "auto") dog') == scores(catalog, 'WORDS("auto" car) dog')


def test_a_document_counts_once_in_a_period(catalog):
    add(catalog, page("a", properties={"due": [datetime(2026, 1, 1), datetime(2026, 2, 1)]}))
    assert catalog.search("leave", refine=["due:year", "due:month"]).refiners == {
        "due:year": [("2026", 1)],
        "due:month": [("2026-01", 1), ("2026-02", 1)],
    }


def test_texts_about_c_and_its_successors_are_not_copies(catalog):
    add(catalog, *(page(n, f"learn {name}") for n, name in enumerate(["C", "C#", "C++", "c++"])))
    assert sorted(len(hit.copies) for hit in catalog.search("learn", fold=True)) == [0, 0, 1]


@pytest.mark.parametrize("word", ["ant", "bee"])
def test_hidden_documents_do_not_reorder_an_explanation(catalog, word):
    before = add(catalog, page("a", "ant bee")).search("ant bee", explain=True).to_dict()
    add(catalog, page("b", f"{word} " * 50, HR)).compact()
    assert catalog.search("ant bee", explain=True).to_dict() == before


@pytest.mark.parametrize("option", ["group", "sort", "refine"])
def test_a_dropped_property_is_refused_though_nothing_matches(catalog, option):
    catalog.configure(Configuration(language="en", properties={"dept": Property(drop=True)}))
    with pytest.raises(UsageError, match="dept"):
        add(catalog, page("a")).search("absent", limit=0, **{option: "dept"})
