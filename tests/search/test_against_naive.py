"""Whatever is done to a catalog, it answers as the naive engine does."""

import json
import tempfile
import unicodedata
from pathlib import Path

import mmh3
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import stook
from naive import engine, strategies, words
from naive.compare import assert_same, instructions, queries
from stook_ext import vector


def as_member(document, name):
    return replace(document, url=f"{document.url}#{name}", container=document.url)


step = st.one_of(
    *[st.tuples(st.just("add"), strategies.document)] * 6,
    st.tuples(st.just("add family"), strategies.document, strategies.text),
    st.tuples(st.just("delete"), strategies.url),
    st.tuples(st.just("set_access"), strategies.url, strategies.access),
    st.tuples(st.sampled_from(["commit", "commit", "compact"])),
)
steps = st.lists(step, min_size=8, max_size=40)
searches = st.lists(
    st.tuples(
        queries(strategies.word), strategies.viewer, st.sampled_from([1, 3, 10]), st.integers(0, 2)
    ),
    min_size=8,
    max_size=12,
)
languages = st.sampled_from(["en", "en", "none"])


def play(folder, language, steps, catalogs=1, memory=1 << 20):
    """Spreads the steps over some catalogs by address, and makes them in a naive one too."""
    real = [stook.Catalog.create(Path(folder, str(number)), language) for number in range(catalogs)]
    writers = [catalog.writer(memory=memory) for catalog in real]
    naive = engine.Catalog(language)
    for action, *arguments in steps:
        if not arguments:
            for writer, catalog in zip(writers, real, strict=True):
                writer.commit()
                if action == "compact":
                    catalog.compact()
            continue
        first = arguments[0]
        writer = writers[mmh3.hash(getattr(first, "url", first)) % catalogs]
        for target in (writer, naive):
            if action == "add family":
                target.add(first)
                target.add(as_member(replace(first, body=arguments[1]), "run.txt"))
            else:
                getattr(target, action)(*arguments)
    for writer in writers:
        writer.commit()
    return real, naive


@given(
    languages,
    steps,
    searches,
    st.integers(1, 3),
    st.sampled_from([1 << 20, 1 << 20, 4000]),
    st.sampled_from(vector.instruction_sets()),
)
def test_any_history_gives_the_naive_answers(language, steps, searches, split, memory, built_with):
    with tempfile.TemporaryDirectory() as folder:
        with instructions(built_with):
            real, naive = play(folder, language, steps, split, memory)
        searcher = stook.Searcher(real)
        for search in searches:
            assert_same(searcher, naive, *search)
        assert {
            one.url: one.access for catalog in real for one in catalog.listings()
        } == naive.access
        assert [stook.check(catalog.path) for catalog in real] == [[]] * split


@settings(max_examples=settings.default.max_examples // 2)
@given(languages, steps, st.lists(strategies.document, min_size=1, max_size=10), searches)
def test_what_a_viewer_cannot_read_changes_no_byte(language, steps, others, searches):
    viewer = stook.Viewer(["user:a", "group:x"])
    closed = stook.Access.of(allow=["anyone"], deny=["group:x"])
    with tempfile.TemporaryDirectory() as folder:
        [catalog], _ = play(folder, language, steps)

        def answers():
            return [
                json.dumps(
                    catalog.search(engine.text_of(query), viewer=viewer, limit=limit).to_dict()
                )
                for query, _, limit, _ in searches
            ]

        before, listed = answers(), catalog.status().documents
        with catalog.writer() as writer:
            for number, other in enumerate(others):
                writer.add(
                    replace(other, url=f"test://hidden/{number}", access=other.access & closed)
                )
        assert catalog.status().documents == listed + len(others)
        assert answers() == before
        catalog.compact()
        assert answers() == before


tricky = st.sampled_from(
    [*"aAzZsS09 +#_-.'ßİıΣςéÉøй", "\u0301", "\u0308", "\u00ad", "\u200d", *"北かｶﾞ한กั้ำﬁ²Ａ𠀀😀"]
)
any_text = st.text(tricky | st.characters(exclude_categories=["Cs"]), max_size=90)


@settings(max_examples=2 * settings.default.max_examples)
@given(
    languages, any_text, st.sampled_from(["NFC", "NFD"]), st.sampled_from(vector.instruction_sets())
)
@example("en", "a+++b c++11 x#y F#\u0301 北++ é++ URLs XMLHttpRequest", "NFD", "portable")
@example("en", "a" * 63 + "é" + "b" * 62 + "+" + "+", "NFC", "portable")
def test_any_text_is_split_as_defined_in_either_normal_form(language, text, form, built_with):
    text = unicodedata.normalize("NFC", text)
    document = stook.Document("test://host/", body=text)
    naive = engine.Catalog(language)
    naive.add(document)
    with tempfile.TemporaryDirectory() as folder:
        stored = replace(document, body=unicodedata.normalize(form, text))
        with instructions(built_with):
            [real], _ = play(folder, language, [("add", stored)])
        found = words.split(text, language == "none")
        if found:
            assert assert_same(real, naive, ("quoted", " ".join(found)), None).total == 1
        for word in found[:8]:
            for part in [word, *words.parts(word, language == "none")]:
                assert_same(real, naive, ("words", f"_{part}"), None)
