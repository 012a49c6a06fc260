"""No byte of an answer depends on what the viewer cannot read, or on how documents are spread."""

import json
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import stook
from naive import asking, strategies
from naive.engine import may_read
from naive.histories import carry_on, play
from naive.strategies import URLS

VIEWER = stook.Viewer(["user:a", "group:x"])
CLOSED = stook.Access.of(allow=["anyone"], deny=["group:x"])
# Each would change an answer to one of PROBES, if it counted.
TELLTALES = [
    stook.Document(
        "", body="leav runer Crëme 北京大学 " * 9, properties={"absent": "leave", "prize": 1}
    ),
    stook.Document("", body="leave the run", title="user file", author="LEAVE", language="sv"),
    stook.Document("", body="leave " * 99, properties={"team": "CRÈME", "due": "soon"}),
    stook.Document("", body="le chat est dans la rue avec une user", source="hr", size=10**6),
]
PROBES = [
    *({"query": text} for text in ("leav", "runer", "creme", "crme", "och", "the leave", "run")),
    *({"query": text} for text in ("absent:leave", "absent>leave", "prize>0", "size>big")),
    {"query": "leave OR site:shown", "scope": "Docs", "refine": ["path", "site"]},
    {"query": "test://host/leave.txt"},
    {"query": "@all leave", "dialect": "classic", "explain": True},
    {"query": "leave OR run OR user", "explain": True, "fold": True},
    {"query": "", "filter": "", "refine": ["author", "team", "language", "absent", "due:day"]},
    *({"query": "", "filter": "", "sort": name} for name in ("absent", "prise", "team")),
    *({"query": "", "filter": "", "group": name} for name in ("absent", "author", "team")),
]

configurations = st.builds(
    replace,
    strategies.settings(["auto", "auto", "en", "none"]),
    scopes=st.just({"Docs": "path:docs OR absent:leave"}),
    mappings=st.sampled_from([(), (("test://host/docs", "https://shown/docs"),)]),
)
steps = strategies.steps(configurations)
searches = st.lists(
    asking.searches(asking.queries(strategies.word), st.just(VIEWER)), min_size=6, max_size=8
)
fewer = settings(max_examples=settings.default.max_examples // 3)


def all_that_shows(catalogs, searches):
    """Every kind of answer and of refusal, as text."""
    searcher = stook.Searcher(catalogs)

    def search(**arguments):
        results = searcher.search(**arguments | {"viewer": VIEWER})
        return [results.to_dict(), results.more]

    def similar(url):
        return searcher.similar(url, viewer=VIEWER).to_dict()

    def preview(url):
        found = searcher.preview(url, viewer=VIEWER, query="leave OR absent:run OR us*")
        return found and [found.hit.to_dict(), found.text, found.highlights]

    def complete(text):
        return searcher.complete(text, viewer=VIEWER, limit=3)

    calls = [(search, one) for one in [*PROBES, *(one.arguments() for one in searches)]]
    calls += [(call, {"url": url}) for call in (similar, preview) for url in URLS]
    calls += [
        (complete, {"text": text})
        for text in ("l", "cr", "leave r", "absent:l", "team:", "author:l", "北京")
    ]
    for call, arguments in calls:
        try:
            shown = call(**arguments)
        except stook.Error as error:
            shown = [type(error).__name__, str(error)]
        yield arguments, json.dumps(shown)


@fewer
@given(
    configurations, steps, st.lists(strategies.document, max_size=6), searches, st.integers(1, 2)
)
def test_what_a_viewer_cannot_read_changes_no_byte(first, steps, others, searches, split):
    with tempfile.TemporaryDirectory() as folder:
        real, naive = play(folder, first, steps, split)
        before = list(all_that_shows(real, searches))
        # Best bets, `similar` and `preview` ask for these addresses.
        free = [url for url in URLS if url not in naive.documents] + ["test://hr/a", "test://hr/b"]
        unseen = [replace(one, access=CLOSED) for one in [*TELLTALES, *others]]
        unseen = [replace(one, url=url) for one, url in zip(unseen, free, strict=False)]
        withheld = [
            replace(one, url=f"test://withheld/{number}", access=stook.Access.of(allow=["anyone"]))
            for number, one in enumerate(TELLTALES)
        ]
        changed = [replace(one, body=f"{one.body} run leave") for one in unseen[::2]]
        for change in (
            [("hide", "test://withheld/", True), *(("add", one) for one in unseen + withheld)],
            [("compact",)],
            [*(("add", one) for one in changed), *(("delete", one.url) for one in unseen[1::2])],
        ):
            carry_on(real, naive, change)
            assert list(all_that_shows(real, searches)) == before


@fewer
@given(configurations, steps, searches, st.integers(1, 3), st.sampled_from([1 << 20, 4000]))
def test_any_history_answers_as_one_commit_of_what_is_visible(
    first, steps, searches, split, memory
):
    with tempfile.TemporaryDirectory() as folder:
        spread, naive = play(Path(folder, "spread"), first, steps, split, memory)
        visible = [
            replace(document, access=stook.Access.of(allow=["anyone"]))
            for url, document in sorted(naive.documents.items())
            if may_read(naive.access[url], VIEWER) and not naive.is_hidden(url)
        ]
        whole, _ = play(Path(folder, "whole"), naive.settings, [("add", one) for one in visible])
        assert list(all_that_shows(spread, searches)) == list(all_that_shows(whole, searches))
