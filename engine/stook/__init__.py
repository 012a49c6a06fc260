"""stook: search that shows each person only what they may read."""

from stook.access import UNRESTRICTED, Access, Viewer
from stook.document import Document
from stook.errors import Error

__all__ = ["UNRESTRICTED", "Access", "Document", "Error", "Viewer"]
