"""Each engine's ten best documents for every query, as places in the collection."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import stook
from bench.relevance.judged import DEPTH, Collection
from bench.workload.queries import tokens

Rankings = list[list[int]]


def by_stook(collection: Collection) -> Rankings:
    with TemporaryDirectory() as folder:
        catalog = stook.Catalog.create(Path(folder) / "judged")
        with catalog.writer() as writer:
            for place, entry in enumerate(collection.documents):
                # No file name, which stook would search too.
                url = f"https://bench.invalid/?{place}"
                writer.add(stook.Document(url, title=entry.title, body=entry.text))
        answers = (catalog.search(q.text, match="any", limit=DEPTH) for q in collection.queries)
        return [[int(hit.url.rpartition("?")[2]) for hit in hits] for hits in answers]


def by_bm25s(collection: Collection, stop_words: str, k1: float) -> Rankings:
    import bm25s
    import Stemmer

    analyse = partial(
        bm25s.tokenize,
        stopwords=stop_words,
        stemmer=Stemmer.Stemmer("english"),
        return_ids=False,
        show_progress=False,
    )
    index = bm25s.BM25(method="lucene", k1=k1, b=0.75)
    index.index(analyse(_joined(collection)), show_progress=False)
    queries = analyse([query.text for query in collection.queries])
    depth = min(DEPTH, len(collection.documents))
    return index.retrieve(queries, k=depth, show_progress=False).documents.tolist()


def by_tantivy(collection: Collection) -> Rankings:
    import tantivy

    schema = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="en_stem")
    index = tantivy.Index(schema.add_integer_field("place", stored=True).build())
    with index.writer(num_threads=1) as writer:
        for place, text in enumerate(_joined(collection)):
            writer.add_document(tantivy.Document(text=text, place=place))
    index.reload()
    searcher = index.searcher()
    queries = (index.parse_query(" ".join(tokens(q.text)), ["text"]) for q in collection.queries)
    return [
        [searcher.doc(address)["place"][0] for _, address in searcher.search(query, DEPTH).hits]
        for query in queries
    ]


def _joined(collection: Collection) -> list[str]:
    return [f"{entry.title} {entry.text}" for entry in collection.documents]


PEERS: dict[str, Callable[[Collection], Rankings]] = {
    "tantivy": by_tantivy,
    "bm25s": partial(by_bm25s, stop_words="en", k1=1.2),
    "bm25s, longer stop list": partial(by_bm25s, stop_words="en_plus", k1=1.5),
}
