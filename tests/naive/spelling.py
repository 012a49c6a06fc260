"""Corrections and completions. Both give words as they are compared, without accents."""

from collections import Counter
from functools import cache
from string import ascii_lowercase

from naive import words
from naive.planning import NOTHING, scoring_parts
from naive.texts import Leaf


@cache
def edits(a, b):
    """An edit adds, drops or changes a character, or swaps two neighbours."""
    if not a or not b:
        return len(a + b)
    ways = [edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + (a[0] != b[0])]
    if len(a) > 1 and a[:2] == b[:2][::-1]:
        ways.append(edits(a[2:], b[2:]) + 1)
    return min(ways)


def frequencies(sight, urls):
    return Counter(key for url in urls for key in sight.entries[url].text.keys())  # noqa: SIM118


def key_of(sight, word):
    plain = sight.settings.language == "none"
    return words.key(words.form(word, plain), plain)


def unknown_words(sight, query):
    """Those that no document has, though every language's reading of the query wants them."""

    def unknown_to(planner):
        leaves = scoring_parts(planner.plan(planner.widen(query)) or NOTHING)
        return {
            key_of(sight, form)
            for leaf in leaves
            if leaf.kind in ("stemmed", "exact") and not leaf.field
            for form in leaf.forms
            if not sight.freqs(Leaf(leaf.kind, (form,)))
        }

    return set.intersection(*map(unknown_to, sight.planners.values())) if sight.entries else set()


def nearest(sight, word):
    """One edit away, or for a long word two that keep its first letter; then the commonest."""
    if len(word) < 3 or word.isdigit():
        return None
    counts = frequencies(sight, sight.entries)
    starts = word[:2] + ascii_lowercase
    near = [key for key in counts if edits(word, key) == 1 and key[0] in starts]
    if not near and len(word) >= 6:
        near = [key for key in counts if edits(word, key) == 2 and key[0] == word[0]]
    return min(near, key=lambda key: (-counts[key], key), default=None)


def suggestion(sight, kind, typed):
    """The words in place of `typed`, which are "side by side", "some" or "quoted"; or None."""
    inside = " ".join(typed) if kind == "quoted" else [("words", word) for word in typed]
    unknown = unknown_words(sight, (kind, inside))
    keys = [key_of(sight, word) for word in typed]
    better = [(key in unknown and nearest(sight, key)) or key for key in keys]
    return None if better == keys else better


def completions(sight, before, start, limit):
    """The commonest words that begin with `start` among the matches of the query before it."""
    counts = frequencies(sight, sight.scores(before))
    found = [key for key in counts if key.startswith(key_of(sight, start))]
    return sorted(found, key=lambda key: (-counts[key], key))[:limit]
