"""Which stemmer a document gets."""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import Stemmer

from stook.errors import UsageError

Stem = Callable[[bytes], bytes]

AUTO = "auto"
NONE = "none"
FALLBACK = "en"

_STEMMED = frozenset(
    "ar ca da de el en es et eu fi fr ga hi hu hy id it lt ne nl no pt ro ru sr sv ta tr yi".split()  # noqa: SIM905
)
# These need no stemmer of their own; the Latin words among the first four are mostly English.
_STEMMED_AS = {"zh": "en", "ja": "en", "ko": "en", "th": "en", "nb": "no", "nn": "no"}


def analyser_version() -> str:
    """Changes whenever the same text could give other terms."""
    return f"1 unicode-{unicodedata.unidata_version} snowball-{Stemmer.version()}"


def checked_language(language: str) -> str:
    """A catalog's language setting, as it is stored."""
    known = {AUTO, NONE, *_STEMMED, *_STEMMED_AS}
    if not isinstance(language, str) or _code(language) not in known:
        codes = ", ".join(sorted(known - {AUTO, NONE}))
        raise UsageError(f'unknown language {language!r}: use "auto", "none" or one of {codes}')
    return _code(language)


@lru_cache(maxsize=256)
def stem_language(catalog_language: str, document_language: str | None) -> str:
    if catalog_language == NONE:
        return NONE
    for language in (_code(document_language or ""), catalog_language):
        if _STEMMED_AS.get(language, language) in _STEMMED:
            return _STEMMED_AS.get(language, language)
    return FALLBACK


@cache
def stemmer(language: str) -> Stem | None:
    """One a language, shared by all threads: it holds the GIL while it works."""
    return None if language == NONE else Stemmer.Stemmer(language, 0).stemWord


def _code(language: str) -> str:
    return language.strip().lower().replace("_", "-").partition("-")[0]
