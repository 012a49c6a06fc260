"""The definition of an answer: every visible document is looked at, and nothing is pruned.

A query is a tree of tuples: ("words" | "quoted" | "prefix", text), ("not", query), or
("all" | "side by side" | "any", queries).
"""

import math
import struct
from collections import Counter, defaultdict
from typing import NamedTuple

import mmh3

import stook
from naive import words
from stook.address import file_name

UNIT = 16384
HEADING = 3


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
        self.freqs, self.stems, self.fields = Counter(), Counter(), []
        length = 0
        texts = (document.body, 1), (document.title, HEADING), (file_name(document.url), HEADING)
        for text, weight in texts:
            places = []
            for word in words.split(text, plain):
                placed = words.placed_forms(word, plain)
                places.append({words.key(form, plain) for form in placed})
                for form in placed + words.parts(word, plain):
                    self.freqs[words.key(form, plain)] += weight
                    if not plain:
                        self.stems[words.stem(form, language)] += weight
            self.fields.append((places, weight))
            length += weight * len(places)
        self.length = min(length, 65535)

    def word_freq(self, form, stemmed):
        plain = self.language == "none"
        freq = self.freqs[words.key(form, plain)]
        if stemmed and not plain:
            freq = max(freq, self.stems[words.stem(form, self.language)])
        return min(freq, 255)

    def phrase_freq(self, keys, prefix):
        if prefix and len(keys) == 1:
            return any(key.startswith(keys[0]) for key in self.freqs)
        if not all(key in self.freqs for key in keys[:-1]):
            return 0
        total = 0
        for places, weight in self.fields:
            for start in range(len(places) - len(keys) + 1):
                *head, last = places[start : start + len(keys)]
                if all(key in place for key, place in zip(keys, head, strict=False)) and any(
                    key.startswith(keys[-1]) if prefix else key == keys[-1] for key in last
                ):
                    total += weight
        return min(total, 255)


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

    def analyse(self, query):
        """The same tree with leaves, or None where it has no words."""
        kind, inside = query
        if kind == "not":
            inside = self.analyse(inside)
            return inside and ("not", [inside])
        if not isinstance(inside, str):
            children = [child for child in map(self.analyse, inside) if child]
            return ("any" if kind == "any" else "all", children) if children else None
        forms = tuple(words.form(word, self.plain) for word in words.split(inside, self.plain))
        if kind == "words" and len(forms) == 1 and not self.plain:
            return Leaf("stemmed", forms)
        keys = tuple(words.key(form, self.plain) for form in forms)
        if not keys:
            return None
        return Leaf("prefix" if kind == "prefix" else "exact", keys)

    def freqs(self, leaf):
        if leaf not in self._freqs:
            kind, forms = leaf
            self._freqs[leaf] = {
                url: freq
                for url, indexed in self.indexed.items()
                if (
                    freq := indexed.word_freq(forms[0], True)
                    if kind == "stemmed"
                    else min(255, indexed.freqs[forms[0]])
                    if kind == "exact" and len(forms) == 1
                    else indexed.phrase_freq(forms, kind == "prefix")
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

    def leaves(self, tree):
        if isinstance(tree, Leaf):
            return [tree]
        return [] if tree[0] == "not" else [leaf for one in tree[1] for leaf in self.leaves(one)]

    def search(self, query, viewer, limit=10, offset=0):
        readable = {access: may_read(access, viewer) for access in set(self.access.values())}
        visible = {url for url, access in self.access.items() if readable[access]}
        tree = self.analyse(query)
        matches = self.matches(tree, visible) if tree else set()
        if not matches:
            return Answer(0, [])
        total_length = sum(self.indexed[url].length for url in visible)
        slope = single(0.9 / (total_length / len(visible) if total_length else 1))

        def weight_of(word):
            frequency = len(visible & self.freqs(word).keys())
            idf = math.log(1 + (len(visible) - frequency + 0.5) / (frequency + 0.5))
            return max(256, math.ceil(idf * UNIT))

        scores = defaultdict(int)
        for leaf, repeats in Counter(self.leaves(tree)).items():
            kind, forms = leaf
            weight = sum(weight_of(Leaf(kind, (form,))) for form in forms)
            if len(forms) == 1 and kind != "prefix":
                weight, repeats = weight * repeats, 1
            for url in matches & self.freqs(leaf).keys():
                freq = self.freqs(leaf)[url]
                norm = single(single(0.3) + single(slope * self.indexed[url].length))
                score = single(single(weight) * single(freq / single(freq + norm)))
                scores[url] += repeats * (UNIT if kind == "prefix" else int(score))

        def order(url):
            modified = self.documents[url].modified
            age = -modified.timestamp() if modified else math.inf
            return -scores[url], age, mmh3.hash64(url, signed=False)[0]

        best = sorted(matches, key=order)[offset : offset + limit]
        return Answer(len(matches), [(url, scores[url] / UNIT) for url in best])


def text_of(query):
    """The query as a person would type it."""
    kind, inside = query
    if isinstance(inside, str):
        return {"words": "{}", "quoted": '"{}"', "prefix": '"{}"*'}[kind].format(inside)
    if kind == "not":
        return f"NOT {text_of(inside)}"
    joiner = {"all": " AND ", "side by side": " ", "any": " OR "}[kind]
    return f"({joiner.join(map(text_of, inside))})"
