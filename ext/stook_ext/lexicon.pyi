from collections.abc import Iterable

from stook_ext.execution import Execution
from stook_ext.view import View

# Each word comes folded, with the number of visible documents that have it, which is not 0.

def words_starting(view: View, start: str, within: Execution | None = None) -> dict[str, int]:
    """With `within`, only its gathered matches count."""

def words_near(view: View, word: str, edits: int) -> dict[str, int]:
    """Only those that have the same first letter."""

def word_frequencies(view: View, words: Iterable[str]) -> dict[str, int]: ...
def shows_keyword(view: View, start: str) -> bool:
    """Whether a visible document has a keyword that begins so."""

def keyword_names(view: View) -> set[str]:
    """The properties that visible documents have."""
