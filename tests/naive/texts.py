"""The words of one document: how often each occurs, and where."""

from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

from naive import words

GAP = 128
MOST_FREQ = 255


class Run(NamedTuple):
    """A text, with its weight in a field. The field "" is the one that free text searches."""

    field: str
    weight: int
    text: str


class Leaf(NamedTuple):
    kind: str
    """ "stemmed", "exact" (a word or a phrase), "prefix", or "alike" (words that count as one)."""
    forms: tuple
    field: str = ""

    @property
    def is_word(self):
        return self.kind == "alike" or (self.kind != "prefix" and len(self.forms) == 1)


class Text:
    def __init__(self, runs, language):
        self.language = language
        plain = language == "none"
        self.freqs, self.places = Counter(), defaultdict(list)
        length = position = 0
        for field, weight, text in runs:
            found = words.split(text, plain)
            for word in found:
                placed = words.placed_forms(word, plain)
                for form in placed + words.parts(word, plain):
                    self.freqs.update(dict.fromkeys(self.indexed_under(field, form), weight))
                for term in (term for form in placed for term in self.indexed_under(field, form)):
                    self.places[term].append(position)
                position += 1
            length += 0 if field else weight * len(found)
            position += GAP
        self.length = min(length, 65535)

    def indexed_under(self, field, form):
        """Also under the stem of its spelling without accents."""
        unaccented = self.terms_of(field, words.key(form, self.language == "none"))
        return list(dict.fromkeys(self.terms_of(field, form) + unaccented))

    def terms_of(self, field, form):
        if self.language == "none":
            return [("word", field, form)]
        stem = words.stem(form, self.language)
        return [("word", field, words.key(form, False)), ("stem", field, stem)]

    def terms_for(self, word):
        if word.kind == "alike":
            return [term for one in word.forms for term in self.terms_for(one)]
        if word.kind == "exact":
            return [("word", word.field, word.forms[0])]
        return self.terms_of(word.field, word.forms[0])

    def keys(self, field=""):
        return [key for kind, own, key in self.freqs if (kind, own) == ("word", field)]

    def freq(self, leaf):
        if leaf.is_word:
            return min(max(self.freqs[term] for term in self.terms_for(leaf)), MOST_FREQ)
        if leaf.kind == "prefix" and len(leaf.forms) == 1:
            return any(key.startswith(leaf.forms[0]) for key in self.keys(leaf.field))
        starts = self.starts(leaf)
        if leaf.kind == "prefix" or not starts:
            return len(starts)
        # A phrase gains the extra weight that all its words have, as from being in a title.
        terms = [("word", leaf.field, key) for key in leaf.forms]
        extra = min(min(MOST_FREQ, self.freqs[term]) - len(self.places[term]) for term in terms)
        return min(len(starts), MOST_FREQ) + max(0, extra)

    def starts(self, leaf):
        """The positions at which the leaf begins."""
        if leaf.is_word:
            return {at for term in self.terms_for(leaf) for at in self.places.get(term, ())}
        *firsts, last = leaf.forms
        if not all(("word", leaf.field, key) in self.places for key in firsts):
            return set()
        lasts = [last]
        if leaf.kind == "prefix":
            lasts = [key for key in self.keys(leaf.field) if key.startswith(last)]

        def moved(keys, by):
            return {
                at - by for key in keys for at in self.places.get(("word", leaf.field, key), ())
            }

        return moved(lasts, len(firsts)).intersection(
            *(moved([key], offset) for offset, key in enumerate(firsts))
        )

    def spans(self, plan):
        """Where each match of an operand of NEAR starts, and the farthest that it can end."""
        if isinstance(plan, Leaf):
            size = 1 if plan.is_word else len(plan.forms)
            return {at: at + size for at in self.starts(plan)}
        sides = [self.spans(child) for child in plan.children]
        if plan.kind == "any":
            found = [span for side in sides for span in side.items()]
        else:
            found = [
                (start, max(end, later_end))
                for first, second in ([sides] if plan.kind == "onear" else [sides, sides[::-1]])
                for start, end in first.items()
                for later, later_end in second.items()
                if start < later <= end + plan.detail
            ]
        return dict(sorted(found))

    def closeness(self, first, second):
        """In eighths: a whole one for each first word that the second directly follows."""
        seconds = self.starts(second)
        return sum(
            max(0, *(9 - (to - at if to > at else at - to + 1) for to in seconds))
            for at in (self.starts(first) if seconds else ())
        )


text_for = cache(Text)
