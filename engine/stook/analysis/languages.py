"""Which language a document is in, and which stemmer that gives it."""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import Stemmer

from stook.analysis.noise import NOISE_WORDS
from stook.errors import UsageError

Stem = Callable[[bytes], bytes]

AUTO = "auto"
NONE = "none"

_STEMMED = frozenset(
    "ar ca da de el en es et eu fi fr ga hi hu hy id it lt ne nl no pt ro ru sr sv ta tr yi".split()  # noqa: SIM905
)
# These have no stemmer of their own; the Latin words among the first five are mostly English.
_STEMMED_AS = {"he": "en", "ja": "en", "ko": "en", "th": "en", "zh": "en", "nb": "no", "nn": "no"}


def analyser_version() -> str:
    """Changes whenever the same text could give other terms."""
    return f"1 unicode-{unicodedata.unidata_version} snowball-{Stemmer.version()}"


def checked_language(language: str, also: tuple[str, ...] = (AUTO, NONE)) -> str:
    """A language setting, as it is stored."""
    codes = sorted({*_STEMMED, *_STEMMED_AS})
    if not isinstance(language, str) or language_code(language) not in (*also, *codes):
        choices = "".join(f'"{name}", ' for name in also)
        raise UsageError(f"unknown language {language!r}: use {choices}one of {', '.join(codes)}")
    return language_code(language)


@lru_cache(maxsize=256)
def language_code(language: str) -> str:
    return language.strip().lower().replace("_", "-").partition("-")[0]


def stem_language(language: str) -> str:
    """The language whose stemmer serves this one: English where there is none."""
    return language if language in _STEMMED else _STEMMED_AS.get(language, "en")


@cache
def stemmer(language: str) -> Stem | None:
    """One a language, shared by all threads: it holds the GIL while it works."""
    return None if language == NONE else Stemmer.Stemmer(language, 0).stemWord


@cache
def detector() -> Callable[[str, str, str], str]:
    """Takes a title, a body, and the language to give when unsure."""
    from stook_ext.detection import Detector

    return Detector(NOISE_WORDS).detect
