"""Merging, spilling, and documents at the extremes."""

import random

import pytest

import stook
from index.rig import HR, IN_HR, add, files, found, page, wasted_bytes
from stook import Access, Catalog, Document


def noise(seed, size):
    return random.Random(seed).randbytes(size // 2).hex(" ", 4)


def test_many_commits_leave_few_segments(catalog):
    most = 0
    with catalog.writer() as writer:
        for number in range(100):
            writer.add(page(number, "leave " + noise(number, 20_000)))
            writer.commit()
            most = max(most, catalog.status().segments)
    assert most <= 20
    assert catalog.count("leave") == 100
    assert wasted_bytes(catalog.path) == 0


def test_replacing_everything_again_and_again_takes_no_more_room(catalog):
    pages = [page(number, noise(number, 1000)) for number in range(100)]
    first = add(catalog, *pages).status().bytes
    for spared in range(1, 10):
        assert add(catalog, *pages[spared:]).status().bytes < 2 * first


def test_compact_leaves_no_trace_of_a_deleted_document(catalog):
    secret = page("zqsecretname", "zqsecretword", Access.of(allow=["user:zqsecretreader"]))
    add(catalog, secret, *map(page, range(20)))
    add(catalog, page("other"))
    with catalog.writer() as writer:
        writer.delete(secret.url)

    def traces():
        return [file for file in files(catalog.path) if b"zqsecret" in file.read_bytes()]

    assert traces()
    catalog.compact()
    status = catalog.status()
    assert (status.documents, status.deleted, status.segments, traces()) == (21, 0, 1, [])


def test_deleting_everything_frees_everything(catalog):
    add(catalog, page("a"))
    with catalog.writer() as writer:
        writer.delete("x:/a")
    catalog.compact()
    assert (catalog.status().bytes, wasted_bytes(catalog.path), found(catalog)) == (0, 0, [])


def test_a_small_budget_spills_and_gives_the_same_answer(catalog, tmp_path):
    pages = [page(n % 300, "leave " * (n % 7) + noise(n, 2000), HR) for n in range(400)]
    with catalog.writer(memory=1 << 20) as writer:
        before = files(catalog.path)
        for document in pages:
            writer.add(document)
        assert files(catalog.path) != before
        assert found(catalog) == []
    roomy = add(Catalog.create(tmp_path / "roomy" / catalog.name, "en"), *pages)
    answers = [each.search("leave", viewer=IN_HR, limit=300).to_dict() for each in (catalog, roomy)]
    assert answers[0] == answers[1]


ODD = {
    "20 MB": lambda: "some filler words go here " * 800_000,
    "one word of 1 MB": lambda: "w" * (1 << 20),
    "one run of ideographs": lambda: "日本語" * 100_000,
    "accents without end": lambda: "e" + "\u0301" * 100_000,
    "humps without end": lambda: "aB" * 100_000,
    "punctuation": lambda: "-" * 100_000,
    "letters that expand": lambda: "ﷺ" * 20_000,
    "NULs": lambda: "a\0b\0\0",
}


@pytest.mark.parametrize("field", ["title", "body"])
@pytest.mark.parametrize("kind", ODD)
def test_odd_text_is_kept_and_the_words_around_it_are_found(catalog, kind, field):
    text = f"first {ODD[kind]()} last words"
    add(catalog, Document("x:/odd", **{field: text}), memory=4 << 20)
    add(catalog, page("plain"))
    catalog.compact()
    (hit,) = catalog.search('first "last words"').hits
    assert len(hit.snippet) < 1000
    intact = getattr(catalog.document("x:/odd"), field) == text
    assert intact  # apart, or a failure would be compared line by line


def test_a_lone_surrogate_parts_words_and_stays_out_of_answers(catalog):
    text = "annual\ud800leave\udfff"
    add(catalog, page("a", text, title=text, author=text, properties={text: text}))
    assert "\\ud" not in ascii(catalog.search('"annual leave"').to_dict()["hits"][0])


def test_an_empty_document_is_found_by_its_name(catalog):
    add(catalog, Document("https://hr/"), Document("file:///srv/Pay%20scale.XLSX"))
    add(catalog, Document("https://wiki/"))
    catalog.compact()
    (hit,) = catalog.search("scale").hits
    assert (hit.title, hit.filetype, hit.snippet) == ("Pay scale.XLSX", "xlsx", "")
    assert catalog.status().documents == 3


def test_a_catalog_without_a_single_word_can_be_merged_and_searched(catalog):
    add(catalog, Document("https://hr/"))
    add(catalog, Document("https://wiki/"))
    catalog.compact()
    assert found(catalog, 'a OR b* OR "c d"') == []
    assert stook.Catalog.open(catalog.path).status().documents == 2
