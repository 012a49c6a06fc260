"""Matches and scores. Only visible documents come in here, and nothing is pruned."""

import math
import struct
from collections import Counter, defaultdict

from naive.planning import NOTHING, Planner, pairs, scoring_parts
from naive.texts import Leaf

UNIT = 16384


def single(value):
    """Rounded to float32. One operation on two such values is exact enough in a double."""
    return struct.unpack("f", struct.pack("f", value))[0]


class Sight:
    def __init__(self, settings, entries):
        self.settings, self.entries = settings, entries
        self.by_text, self.by_language = defaultdict(set), defaultdict(set)
        for url, entry in entries.items():
            self.by_text[entry.text].add(url)
            self.by_language[entry.text.language].add(url)
        names = {name for one in entries.values() for name, values in one.values.items() if values}
        self.planners = {one: Planner(settings, one, names) for one in self.by_language}
        total_length = sum(entry.text.length for entry in entries.values())
        self.slope = single(0.9 / (total_length / len(entries) if total_length else 1))
        self._freqs = {}

    def freqs(self, leaf):
        """By text, of the texts that have the leaf."""
        if leaf not in self._freqs:
            self._freqs[leaf] = {text: freq for text in self.by_text if (freq := text.freq(leaf))}
        return self._freqs[leaf]

    def having(self, texts):
        return set().union(*(self.by_text[text] for text in texts))

    def matches(self, plan, among):
        if isinstance(plan, Leaf):
            return among & self.having(self.freqs(plan))
        if plan.kind == "test":
            return {url for url in among if plan.detail(self.entries[url])}
        found = [self.matches(child, among) for child in plan.children]
        if plan.kind in ("near", "onear"):
            texts = {self.entries[url].text for url in found[0] & found[1]}
            return among & self.having(text for text in texts if text.spans(plan))
        if plan.kind == "not":
            return among - found[0]
        if plan.kind == "xrank":
            return found[0]
        return set().union(*found) if plan.kind == "any" else set.intersection(*found)

    def scores(self, query, narrowing=None):
        """Of each match, by address. A document is held to the query as its language reads it."""
        scores = {}
        for language, urls in self.by_language.items():
            planner = self.planners[language]
            if narrowing:
                urls = self.matches(planner.plan(narrowing) or NOTHING, urls)
            if query is None:
                scores |= dict.fromkeys(urls, 0)
            elif plan := planner.plan(planner.widen(query)):
                scores |= self.score(plan, self.matches(plan, urls))
        return scores

    def weight_of(self, word):
        counts = [(freq, len(self.by_text[text])) for text, freq in self.freqs(word).items()]
        documents = sum(count for _, count in counts)
        idf = math.log(1 + (len(self.entries) - documents + 0.5) / (documents + 0.5))
        recurrence = min(4, (sum(freq * count for freq, count in counts) + 1) / (documents + 1))
        plain = self.settings.language == "none"
        return max(256, math.ceil(idf * math.sqrt(1 if plain else recurrence) * UNIT))

    def bm25(self, text, weight, freq):
        norm = single(single(0.3) + single(self.slope * text.length))
        return int(single(single(weight) * single(freq / single(freq + norm))))

    def score(self, plan, matches):
        parts = list(scoring_parts(plan))
        scores = dict.fromkeys({self.entries[url].text for url in matches}, 0)
        for leaf, repeats in Counter(one for one in parts if isinstance(one, Leaf)).items():
            if leaf.is_word:
                weight, repeats = self.weight_of(leaf) * repeats, 1
            elif leaf.kind == "exact":
                weight = sum(self.weight_of(leaf._replace(forms=(key,))) for key in leaf.forms)
            for text in scores.keys() & self.freqs(leaf).keys():
                freq = self.freqs(leaf)[text]
                gain = UNIT if leaf.kind == "prefix" else self.bm25(text, weight, freq)
                scores[text] += repeats * gain
        for first, second in pairs(plan):
            commoner = first if self.weight_of(first) < self.weight_of(second) else second
            weight = self.weight_of(commoner) // 5
            for text in scores.keys() & self.freqs(first).keys() & self.freqs(second).keys():
                close = min(text.closeness(first, second) / 8, self.freqs(commoner)[text])
                scores[text] += self.bm25(text, weight, close)
        by_url = {url: scores[self.entries[url].text] for url in matches}
        for boost in (one for one in parts if one.kind == "xrank"):
            left, right = (self.matches(child, matches) for child in boost.children)
            # Scores stay positive: a negative boost goes to the others.
            for url in left & right if boost.detail >= 0 else left - right:
                by_url[url] += int(abs(boost.detail) * UNIT)
        return by_url
