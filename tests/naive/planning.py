"""What a query means in one language: thesaurus, noise words, stems and restrictions."""

import re
from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

from naive import words
from naive.properties import as_type, described, lies_at, passes
from naive.queries import LEAVES, text_of
from naive.texts import Leaf
from stook.analysis.noise import NOISE_WORDS

UNSCORED = ("not", "test")


class Branch(NamedTuple):
    kind: str
    """ "all", "any", "not", "near", "onear", "xrank", or "test" (of a document's entry)."""
    children: tuple = ()
    detail: Any = None
    """A distance, a boost, a test, or for a list whether its order is a sentence's."""


NOTHING = Branch("any")


class Planner:
    def __init__(self, settings, language, property_names):
        """`property_names` are those that some visible document has."""
        self.settings, self.language, self.property_names = settings, language, property_names
        self.plain = language == "none"
        self.noise = settings.noise_words.get(language, NOISE_WORDS.get(language, ()))

    def meaning(self, text):
        keys = [words.key(form, self.plain) for form in self.forms(text)]
        return keys if self.plain else [words.stem(key, self.language) for key in keys]

    def forms(self, text):
        return tuple(words.form(word, self.plain) for word in words.split(text, self.plain))

    def widen(self, query):
        """Unquoted words also find what the thesaurus gives for them."""
        kind, inside = query
        if kind == "words":
            return self.widen_all([query], "all")[0]
        if kind == "some":
            inside = [("words", part) for _, text in inside for part in loose_words(text)]
        if kind in ("all", "side by side", "some"):
            return kind, self.widen_all(inside, kind)
        if kind == "any":
            return kind, list(map(self.widen, inside))
        if kind in ("near", "onear", "xrank"):
            return kind, (inside[0], *map(self.widen, inside[1:]))
        return (kind, self.widen(inside)) if kind == "not" else query

    def widen_all(self, queries, kind):
        """The longest entry that the first words make wins."""
        for size in range(len(queries), 0, -1):
            run = queries[:size]
            if any(one[0] != "words" for one in run):
                continue
            meaning = self.meaning(" ".join(text for _, text in run))
            others = [
                other
                for alike in self.settings.thesaurus
                for entry in alike
                for other in alike
                if other != entry and self.meaning(entry) == meaning
            ]
            if others:
                typed = run[0] if size == 1 else (kind, run)
                synonyms = [typed, *(("kept", other) for other in dict.fromkeys(others))]
                return [("synonyms", synonyms), *self.widen_all(queries[size:], kind)]
        if not queries:
            return []
        first = queries[0] if queries[0][0] == "words" else self.widen(queries[0])
        return [first, *self.widen_all(queries[1:], kind)]

    def plan(self, query, field=""):
        """None where the query has no words."""
        kind, inside = query
        if kind in LEAVES:
            return self.plan_text(kind, inside, field)
        if kind == "not":
            child = self.plan(inside, field)
            return child and Branch("not", (child,))
        if kind == "synonyms":
            return self.plan_synonyms([self.plan(one, field) for one in inside], field)
        if kind in ("near", "onear", "xrank"):
            return Branch(kind, tuple(self.plan(one, field) for one in inside[1:]), inside[0])
        if kind in ("is", "within", "values"):
            return getattr(self, f"plan_{kind}")(*inside)
        return self.plan_list(kind, gathered(inside) if kind == "side by side" else inside, field)

    def plan_text(self, kind, text, field):
        forms = self.forms(text)
        if kind in ("words", "kept") and len(forms) == 2 and "'" in text and not self.plain:
            # One word matters in "company's" and in "l'élève".
            if forms[1] == "s":
                forms = forms[:1]
            elif forms[0] in self.noise and len(forms[1].encode()) > 2:
                forms = forms[1:]
        if kind in ("words", "kept") and len(forms) == 1 and not self.plain:
            return Leaf("stemmed", forms, field)
        keys = tuple(words.key(form, self.plain) for form in forms)
        return Leaf("prefix" if kind == "prefix" else "exact", keys, field) if keys else None

    def plan_list(self, kind, queries, field):
        children = [(one, plan) for one in queries if (plan := self.plan(one, field))]
        wanted = [
            (one, plan)
            for place, (one, plan) in enumerate(children)
            if kind == "any" or not self.is_noise(one, plan, first=place == 0)
        ]
        # Noise words stay if nothing else asks for text.
        has_text = any(
            plan.kind not in UNSCORED and one[0] not in ("is", "within", "values")
            for one, plan in wanted
        )
        plans = tuple(plan for _, plan in (wanted if has_text else children))
        if len(plans) < 2:
            return plans[0] if plans else None
        return Branch("any" if kind in ("any", "some") else "all", plans, kind != "any")

    def is_noise(self, query, plan, first):
        kind, text = query
        if kind != "words" or plan.kind != "stemmed" or plan.forms[0] not in self.noise:
            return False
        return not text.isupper() or text == "I" or (first and len(text) == 1)

    def plan_synonyms(self, plans, field):
        single = [one for one in plans if one.kind in ("stemmed", "exact") and one.is_word]
        others = [one for one in plans if one not in single]
        joined = [Leaf("alike", tuple(single), field)] if len(single) > 1 else single
        return (
            Branch("any", (*joined, *others)) if len(joined + others) > 1 else (joined + others)[0]
        )

    def is_property(self, name):
        known = described(name, self.settings)
        return not known.drop if known else name in self.property_names

    def plan_values(self, *queries):
        """Any of the values for each property."""
        groups = defaultdict(list)
        for place, query in enumerate(queries):
            name = query[1][0]
            groups[name if self.is_property(name) else place].append(self.plan(query))
        return Branch("all", tuple(Branch("any", tuple(plans)) for plans in groups.values()))

    def plan_within(self, name, query):
        if self.is_property(name):
            return self.plan(query, name)
        return self.plan(("all", [("words", name), query]))

    def plan_is(self, name, sign, text):
        if not self.is_property(name):
            kind = "prefix" if text.endswith("*") else "words"
            return self.plan((kind, text_of(("is", (name, sign, text)))))
        if sign == "<>":
            return Branch("not", (self.plan_is(name, "=", text),))
        if name == "path" and text != "*":
            return Branch("test", (), lambda entry: lies_at(entry.document, sign, text))
        known = described(name, self.settings)
        by_words = sign == ":" and text != "*" and (not known or known.type == "text")

        def holds(value):
            if isinstance(value, str) and not known and (sign not in ":=" or ".." in text):
                # Meta tags are always text, so a text that spells a number or a day counts as it.
                spelt = (as_type(value, kind) for kind in ("decimal", "date"))
                return any(passes(one, sign, text) for one in spelt if one is not None)
            if isinstance(value, str) and by_words:
                return False
            subdomain = (name, sign) == ("site", ":") and value.endswith(f".{text}")
            return text == "*" or subdomain or passes(value, sign, text)

        test = Branch("test", (), lambda entry: any(map(holds, entry.values.get(name, ()))))
        if not by_words:
            return test
        phrase = self.plan_text("prefix" if text.endswith("*") else "quoted", text, name)
        return Branch("any", (test, phrase))


def gathered(queries):
    """Restrictions that give values move up to the first of them, as they may be alternatives."""
    giving = [
        place
        for place, (kind, inside) in enumerate(queries)
        if kind == "within" or (kind == "is" and inside[1] in (":", "="))
    ]
    rest = [one for place, one in enumerate(queries) if place not in giving]
    if len(giving) > 1:
        rest.insert(giving[0], ("values", [queries[place] for place in giving]))
    return rest if len(giving) > 1 else queries


def loose_words(text):
    """For match="any": the parts of a compound, and the pairs in text that has no spaces."""
    is_identifier = re.search(r"[\d@_]", text)
    for part in [text] if is_identifier else re.findall(r"[^-/,;()]+", text):
        found = words.split(part, False)
        unspaced = len(found) > 2 and "".join(found) == part
        yield from map("".join, pairwise(found)) if unspaced else [part]


def scoring_parts(plan):
    """The plan and all within it that is not negated, nor only the reason for a boost."""
    if plan.kind not in UNSCORED:
        yield plan
        if isinstance(plan, Branch):
            for child in plan.children[: 1 if plan.kind == "xrank" else None]:
                yield from scoring_parts(child)


def pairs(plan):
    """Unquoted words of free text that stand side by side."""

    def is_loose(one):
        if one.kind == "alike":
            return any(map(is_loose, one.forms))
        return one.kind == "stemmed" and not one.field

    return [
        (a, b)
        for part in scoring_parts(plan)
        if part.kind in ("all", "any") and part.detail
        for a, b in pairwise(part.children)
        if is_loose(a) and is_loose(b) and a != b
    ]
