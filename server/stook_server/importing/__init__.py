"""Documents from JSON Lines."""

from stook_server.importing.lines import JsonLines, LineError

__all__ = ["JsonLines", "LineError"]
