"""The query for "more like this"."""

import heapq
import math
from collections import Counter

from stook.analysis.noise import NOISE_WORDS
from stook.query.nodes import NOTHING, all_of, any_of, without
from stook.search.interpretation import Origin
from stook_ext.folding import fold
from stook_ext.lexicon import word_frequencies
from stook_ext.tokenizer import split
from stook_ext.tree import Kind, Node
from stook_ext.view import View

_CHARACTERS_READ = 50_000
_WORDS_WEIGHED = 200
_WORDS_ASKED = 20


def like(view: View, origin: Origin, doc: int) -> Node:
    """Any of the words that most set the document apart, in any other document."""
    record, plain = origin.segment.record(doc), origin.analyser.plain
    body = str(record.body[: 4 * _CHARACTERS_READ], "utf-8", "ignore")[:_CHARACTERS_READ]
    written = Counter(split(f"{record.title}\n{body}".lower(), plain))
    noise = NOISE_WORDS.get(origin.segment.language, ())
    common = [
        (word, fold(word, plain), count)
        for word, count in written.most_common(_WORDS_WEIGHED)
        if word not in noise and not word.isdigit()
    ]
    frequencies = word_frequencies(view, {key for _, key, _ in common})
    weights = {
        word: math.sqrt(count) * math.log((view.documents + 1) / frequencies[key])
        for word, key, count in common
        if frequencies.get(key, 0) > 1
    }
    chosen = heapq.nsmallest(_WORDS_ASKED, weights, key=lambda word: (-weights[word], word))
    itself = Node(Kind.DOCS, detail=lambda owner: [doc] if owner is origin else [])
    return all_of(
        [any_of([Node(Kind.KEPT, word) for word in chosen] or [NOTHING]), without(itself)]
    )
