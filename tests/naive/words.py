"""The definition of words, forms, keys and stems: slow, and a character at a time."""

import unicodedata
from functools import cache
from unicodedata import normalize

import Stemmer

SOLO = [
    (0x0E00, 0x0E4F), (0x1100, 0x115F), (0x3005, 0x3007), (0x3021, 0x31FF), (0x3400, 0x9FFF),
    (0xA960, 0xA97F), (0xAC00, 0xD7A3), (0xF900, 0xFAFF), (0xFF66, 0xFFDC), (0x1AFF0, 0x1B2FF),
    (0x20000, 0x3FFFF),
]  # fmt: skip
ATTACHED = [
    (0xAD, 0xAD), (0x1160, 0x11FF), (0x200C, 0x200D), (0x2060, 0x2060), (0xD7B0, 0xD7FF),
    (0xFF9E, 0xFF9F),
]  # fmt: skip
INVISIBLE = [
    (0xAD, 0xAD), (0x34F, 0x34F), (0x640, 0x640), (0x200C, 0x200D), (0x2060, 0x2060),
    (0xFE00, 0xFE0F), (0xE0100, 0xE01EF),
]  # fmt: skip
ACCENTS = [
    (0x300, 0x36F), (0x591, 0x5C7), (0x64B, 0x65F), (0x670, 0x670), (0x1AB0, 0x1AFF),
    (0x1DC0, 0x1DFF),
]  # fmt: skip
RESPELT = dict(zip("æœøđðþłħı", ["ae", "oe", "o", "d", "d", "th", "l", "h", "i"], strict=True))


def within(character, ranges):
    return any(low <= ord(character) <= high for low, high in ranges)


@cache
def kind_of(character, plain):
    major = unicodedata.category(character)[0]
    if major == "M" or (not plain and within(character, ATTACHED)):
        return "mark"
    if major in "LN":
        return "solo" if not plain and within(character, SOLO) else "letter"
    return "separator"


def split(text, plain):
    """The words as they are written. Each takes one position."""
    words, state, at = [], "outside", 0
    while at < len(text):
        character, kind = text[at], kind_of(text[at], plain)
        suffix = ""
        if state == "letter" and not plain:
            lone = len(words[-1]) == 1 and words[-1].isascii() and words[-1].isalpha()
            if text[at : at + 2] == "++":
                suffix = "++"
            elif character == "#" and lone and kind_of((text + " ")[at + 1], plain) != "letter":
                suffix = "#"
        if suffix:
            words[-1] += suffix
            state = "outside"
        elif (kind == "mark" and state != "outside") or kind == state == "letter":
            words[-1] += character
        elif kind in ("letter", "solo"):
            words.append(character)
            state = kind
        else:
            state = "outside"
        at += len(suffix) or 1
    return words


def compatible(word):
    return normalize("NFKC", "".join(c for c in word if not within(c, INVISIBLE)))


@cache
def form(word, plain):
    if plain:
        return normalize("NFC", word).lower()
    return normalize("NFKC", compatible(word).lower().replace("i\u0307", "i"))


@cache
def key(form, plain):
    if plain:
        return form
    letters = normalize("NFD", form.casefold()).replace("и\u0306", "й")
    return normalize("NFC", "".join(RESPELT.get(c, c) for c in letters if not within(c, ACCENTS)))


@cache
def stem(form, language):
    long = len(form.encode()) > 64
    return key(form if long else Stemmer.Stemmer(language).stemWord(form), False)


def bare(word):
    return word.removesuffix("++") if word.endswith("++") else word.removesuffix("#")


@cache
def placed_forms(word, plain):
    """The forms that a phrase can find at this word's position."""
    return list(dict.fromkeys([form(bare(word), plain), form(word, plain)]))


@cache
def parts(word, plain):
    """The forms of a camelCase word's parts."""
    word = compatible(bare(word))
    cuts = [
        at
        for at in range(1, len(word))
        if word[at].isupper()
        and (
            word[at - 1].islower()
            or (word[at - 1].isupper() and sum(c.islower() for c in word[at + 1 : at + 3]) == 2)
        )
    ]
    if plain or not cuts or len(word) > 64:
        return []
    return [form(word[a:b], False) for a, b in zip([0, *cuts], [*cuts, len(word)], strict=True)]
