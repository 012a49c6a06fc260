"""Who may read what: principals, Access and Viewer."""

from stook.access.model import ANYONE, NOBODY, UNRESTRICTED, Access, Entry, Gate, Viewer
from stook.access.principals import any_id, principal

__all__ = [
    "ANYONE",
    "NOBODY",
    "UNRESTRICTED",
    "Access",
    "Entry",
    "Gate",
    "Viewer",
    "any_id",
    "principal",
]
