"""Whatever is done to a catalog, it answers as the naive engine does."""

import tempfile
import unicodedata

from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import stook
from naive import asking, engine, spelling, strategies, words
from naive.compare import assert_same, instructions
from naive.histories import play
from naive.queries import Search
from stook_ext import vector

SLIPS = ["leav", "elave", "eave", "Lewve", "runer", "runnnig", "usre", "thr", "crme", "genrale"]

configurations = strategies.settings()
steps = strategies.steps(configurations)
search = asking.searches(asking.queries(strategies.word), strategies.viewer)
instruction_sets = st.sampled_from(vector.instruction_sets())
typed_words = st.lists(
    st.sampled_from(SLIPS + strategies.COMMON_WORDS + ["leaving", "Crème"]), min_size=1, max_size=3
)
slip = st.tuples(
    strategies.viewer, st.sampled_from(["side by side", "some", "quoted"]), typed_words
)
typing = st.tuples(
    strategies.viewer,
    st.lists(strategies.word, max_size=2),
    st.sampled_from(["l", "Leav", "r", "run", "crè", "g", "u", "c", "2", "ﬁ"]),
    st.sampled_from([1, 2, 8]),
)


def assert_same_suggestion(searcher, snapshot, viewer, kind, typed):
    sight, pattern = snapshot.seen_by(viewer), '"{}"' if kind == "quoted" else "{}"
    expected = spelling.suggestion(sight, kind, typed)
    match = "any" if kind == "some" else "all"
    found = searcher.search(pattern.format(" ".join(typed)), viewer=viewer, match=match).suggestion
    assert (found and spelling.key_of(sight, found)) == (
        expected and pattern.format(" ".join(expected))
    )


def assert_same_completions(searcher, snapshot, viewer, typed, start, limit):
    sight, before = snapshot.seen_by(viewer), "".join(f"{word} " for word in typed)
    query = ("side by side", [("words", word) for word in typed]) if typed else None
    found = searcher.complete(before + start, viewer=viewer, limit=limit)
    assert [(one[: len(before)], spelling.key_of(sight, one[len(before) :])) for one in found] == [
        (before, word) for word in spelling.completions(sight, query, start, limit)
    ]


@given(
    configurations,
    steps,
    st.lists(search, min_size=16, max_size=20),
    st.lists(st.tuples(slip, typing), min_size=3, max_size=3),
    st.integers(1, 3),
    st.sampled_from([1 << 20, 1 << 20, 4000]),
    instruction_sets,
)
def test_any_history_gives_the_naive_answers(first, steps, searches, aids, split, memory, built):
    with tempfile.TemporaryDirectory() as folder:
        with instructions(built):
            real, naive = play(folder, first, steps, split, memory)
        searcher, snapshot = stook.Searcher(real), naive.snapshot()
        for search in searches:
            assert_same([searcher], snapshot, search)
        for slip, typing in aids:
            assert_same_suggestion(searcher, snapshot, *slip)
            assert_same_completions(searcher, snapshot, *typing)
        listed = {one.url: one.access for catalog in real for one in catalog.listings()}
        assert listed == naive.access
        assert [stook.check(catalog.path) for catalog in real] == [[]] * split


tricky = st.sampled_from(
    [*"aAzZsS09 +#_-.'ßİıΣςéÉøй", "\u0301", "\u0308", "\u00ad", "\u200d", *"北かｶﾞ한กั้ำﬁ²Ａ𠀀😀"]
)
any_text = st.text(tricky | st.characters(exclude_categories=["Cs"]), max_size=90)


@settings(max_examples=2 * settings.default.max_examples)
@given(
    st.sampled_from(["en", "en", "none"]),
    any_text,
    st.sampled_from(["NFC", "NFD"]),
    instruction_sets,
)
@example("en", "a+++b c++11 x#y F#\u0301 北++ é++ URLs XMLHttpRequest", "NFD", "portable")
@example("en", "a" * 63 + "é" + "b" * 62 + "+" + "+", "NFC", "portable")
def test_any_text_is_split_as_defined_in_either_normal_form(language, text, form, built_with):
    text, configuration = unicodedata.normalize("NFC", text), stook.Configuration(language=language)
    document = stook.Document("test://host/", body=text)
    naive = engine.Catalog(configuration)
    naive.add(document)
    snapshot = naive.snapshot()
    with tempfile.TemporaryDirectory() as folder:
        stored = replace(document, body=unicodedata.normalize(form, text))
        with instructions(built_with):
            real, _ = play(folder, configuration, [("add", stored)])
        found = words.split(text, language == "none")
        if found:
            assert assert_same(real, snapshot, Search(("quoted", " ".join(found)))).total == 1
        for word in found[:8]:
            for part in [word, *words.parts(word, language == "none")]:
                assert_same(real, snapshot, Search(("words", f"_{part}")))
