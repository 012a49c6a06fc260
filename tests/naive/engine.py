"""The definition of an answer: every visible document is looked at, and nothing is pruned.

A query is a tree of tuples: ("words" | "quoted" | "prefix", text), ("not", query), or
("all" | "side by side" | "any", queries).
"""

import math
import struct
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

import mmh3

import stook
from naive import words
from stook.address import file_name
from stook.analysis.noise import NOISE_WORDS

UNIT = 16384
HEADING = 3
GAP = 128


def single(value):
    """Rounded to float32. One operation on two such values is exact enough in a double."""
    return struct.unpack("f", struct.pack("f", value))[0]


def may_read(access, viewer):
    if viewer is stook.UNRESTRICTED:
        return True
    held = viewer.principals if viewer else {"anyone"}
    return all(next((ok for ok, name in gate if name in held), False) for gate in access.gates)


class Indexed:
    def __init__(self, document, language):
        self.language = language
        plain = language == "none"
        self.freqs, self.stem_freqs = Counter(), Counter()
        self.places, self.stem_places = defaultdict(list), defaultdict(list)
        name = file_name(document.url)
        texts = [(document.body, 1)]
        texts += [(text, HEADING) for text in dict.fromkeys([document.title, name]) if text.strip()]
        length = position = 0
        for text, weight in texts:
            found = words.split(text, plain)
            for word in found:
                placed = words.placed_forms(word, plain)
                for form in placed + words.parts(word, plain):
                    self.freqs[words.key(form, plain)] += weight
                    if not plain:
                        self.stem_freqs[words.stem(form, language)] += weight
                for form in placed:
                    self.places[words.key(form, plain)].append(position)
                    if not plain:
                        self.stem_places[words.stem(form, language)].append(position)
                position += 1
            length += weight * len(found)
            # The title and the file name are also indexed as fields, further on.
            position += GAP + (weight == HEADING) * (len(found) + GAP)
        self.length = min(length, 65535)

    def word_freq(self, leaf):
        form = leaf.forms[0]
        if leaf.kind == "exact":
            return min(self.freqs[form], 255)
        stem = words.stem(form, self.language)
        return min(max(self.freqs[words.key(form, False)], self.stem_freqs[stem]), 255)

    def word_places(self, leaf):
        form = leaf.forms[0]
        by_stem = self.stem_places.get(words.stem(form, self.language), [])
        return sorted({*self.places.get(words.key(form, False), []), *by_stem})

    def phrase_freq(self, keys, prefix):
        if prefix and len(keys) == 1:
            return any(key.startswith(keys[0]) for key in self.freqs)
        if not all(key in self.freqs for key in keys[:-1]):
            return 0
        lasts = [key for key in self.places if key.startswith(keys[-1])] if prefix else keys[-1:]
        starts = {at - len(keys) + 1 for key in lasts for at in self.places.get(key, ())}
        for offset, key in enumerate(keys[:-1]):
            starts &= {at - offset for at in self.places.get(key, ())}
        if prefix or not starts:
            return len(starts)
        extra = min(max(0, min(255, self.freqs[key]) - len(self.places[key])) for key in keys)
        return min(len(starts), 255) + extra

    def closeness(self, first, second):
        """In eighths: a whole one for each first word that the second directly follows."""
        seconds = self.word_places(second)
        return sum(
            max(0, *(9 - (to - at if to > at else at - to + 1) for to in seconds))
            for at in (self.word_places(first) if seconds else ())
        )


class Leaf(NamedTuple):
    kind: str
    forms: tuple


class Answer(NamedTuple):
    total: int
    hits: list
    """(url, score), best first."""


class Catalog:
    def __init__(self, language):
        self.language = language
        self.plain = language == "none"
        self.documents, self.access, self.indexed = {}, {}, {}
        self._freqs = {}

    def add(self, document):
        self.delete(document.url)
        language = "none" if self.plain else document.language or self.language
        self.documents[document.url] = document
        self.access[document.url] = document.access or stook.Access.of(allow=["anyone"])
        self.indexed[document.url] = Indexed(document, language)

    def family(self, url):
        if not any(document.container for document in self.documents.values()):
            return [url] if url in self.documents else []
        return [one.url for one in self.documents.values() if url in (one.url, one.container)]

    def load(self, documents):
        """Adds documents that replace nothing."""
        for document in documents:
            self.documents[document.url], self.access[document.url] = document, document.access
            self.indexed[document.url] = Indexed(document, self.language)

    def delete(self, url):
        self._freqs.clear()
        for member in self.family(url):
            del self.documents[member], self.access[member], self.indexed[member]

    def set_access(self, url, access):
        self.access.update(dict.fromkeys(self.family(url), access))

    def analyse(self, query, language):
        """The same tree with leaves, or None where it has no words."""
        kind, inside = query
        if kind == "not":
            inside = self.analyse(inside, language)
            return inside and ("not", [inside])
        if not isinstance(inside, str):
            children = [(one, tree) for one in inside if (tree := self.analyse(one, language))]
            wanted = [
                tree
                for place, (one, tree) in enumerate(children)
                if kind == "any" or not is_noise(one, tree, language, first=place == 0)
            ]
            if not any(tree[0] != "not" for tree in wanted):
                wanted = [tree for _, tree in children]
            if len(wanted) < 2:
                return wanted[0] if wanted else None
            return "any" if kind == "any" else "all", wanted
        forms = tuple(words.form(word, self.plain) for word in words.split(inside, self.plain))
        if kind == "words" and len(forms) == 1 and not self.plain:
            return Leaf("stemmed", forms)
        keys = tuple(words.key(form, self.plain) for form in forms)
        if not keys:
            return None
        return Leaf("prefix" if kind == "prefix" else "exact", keys)

    def freqs(self, leaf):
        if leaf not in self._freqs:
            is_word = leaf.kind != "prefix" and len(leaf.forms) == 1
            self._freqs[leaf] = {
                url: freq
                for url, indexed in self.indexed.items()
                if (
                    freq := indexed.word_freq(leaf)
                    if is_word
                    else indexed.phrase_freq(leaf.forms, leaf.kind == "prefix")
                )
            }
        return self._freqs[leaf]

    def matches(self, tree, visible):
        if isinstance(tree, Leaf):
            return visible & self.freqs(tree).keys()
        found = [self.matches(child, visible) for child in tree[1]]
        if tree[0] == "not":
            return visible - found[0]
        return set.union(*found) if tree[0] == "any" else set.intersection(*found)

    def search(self, query, viewer, limit=10, offset=0):
        readable = {access: may_read(access, viewer) for access in set(self.access.values())}
        visible = {url for url, access in self.access.items() if readable[access]}
        by_language = defaultdict(set)
        for url in visible:
            by_language[self.indexed[url].language].add(url)
        scores = {}
        for language, urls in by_language.items():
            if tree := self.analyse(query, language):
                scores |= self.scores(tree, self.matches(tree, urls), visible)

        def order(url):
            modified = self.documents[url].modified
            age = -modified.timestamp() if modified else math.inf
            return -scores[url], age, mmh3.hash64(url, signed=False)[0]

        best = sorted(scores, key=order)[offset : offset + limit]
        return Answer(len(scores), [(url, scores[url] / UNIT) for url in best])

    def scores(self, tree, matches, visible):
        total_length = sum(self.indexed[url].length for url in visible)
        slope = single(0.9 / (total_length / len(visible) if total_length else 1))

        def weight_of(word):
            freqs = [self.freqs(word)[url] for url in visible & self.freqs(word).keys()]
            idf = math.log(1 + (len(visible) - len(freqs) + 0.5) / (len(freqs) + 0.5))
            recurrence = 1 if self.plain else min(4, (sum(freqs) + 1) / (len(freqs) + 1))
            return max(256, math.ceil(idf * math.sqrt(recurrence) * UNIT))

        def score(url, weight, freq):
            norm = single(single(0.3) + single(slope * self.indexed[url].length))
            return int(single(single(weight) * single(freq / single(freq + norm))))

        scores = dict.fromkeys(matches, 0)
        for leaf, repeats in Counter(leaves(tree) if matches else ()).items():
            kind, forms = leaf
            weight = 0 if kind == "prefix" else sum(weight_of(Leaf(kind, (one,))) for one in forms)
            if len(forms) == 1 and kind != "prefix":
                weight, repeats = weight * repeats, 1
            for url in matches & self.freqs(leaf).keys():
                freq = self.freqs(leaf)[url]
                scores[url] += repeats * (UNIT if kind == "prefix" else score(url, weight, freq))
        for first, second in pairs(tree):
            commoner = first if weight_of(first) < weight_of(second) else second
            weight = weight_of(commoner) // 5
            for url in matches & self.freqs(commoner).keys():
                close = self.indexed[url].closeness(first, second) / 8
                scores[url] += score(url, weight, min(close, self.freqs(commoner)[url]))
        return scores


def is_noise(query, tree, language, first):
    kind, text = query
    if kind != "words" or tree[0] != "stemmed" or tree.forms[0] not in NOISE_WORDS[language]:
        return False
    return not text.isupper() or text == "I" or (first and len(text) == 1)


def leaves(tree):
    if isinstance(tree, Leaf):
        return [tree]
    return [] if tree[0] == "not" else [leaf for one in tree[1] for leaf in leaves(one)]


def pairs(tree):
    """Unquoted words that stand side by side."""
    if isinstance(tree, Leaf) or tree[0] == "not":
        return []
    own = [
        (a, b)
        for a, b in pairwise(tree[1] if tree[0] == "all" else ())
        if a[0] == b[0] == "stemmed" and a != b
    ]
    return own + [pair for child in tree[1] for pair in pairs(child)]


def text_of(query):
    """The query as a person would type it."""
    kind, inside = query
    if isinstance(inside, str):
        return {"words": "{}", "quoted": '"{}"', "prefix": '"{}"*'}[kind].format(inside)
    if kind == "not":
        return f"NOT {text_of(inside)}"
    joiner = {"all": " AND ", "side by side": " ", "any": " OR "}[kind]
    return f"({joiner.join(map(text_of, inside))})"
