"""stook.toml: what it may say, and reading it. `editor` changes it."""

from stook_server.settings.crawling import ExtractorTable, SourceTable
from stook_server.settings.model import Settings
from stook_server.settings.reader import SettingsError, read_settings

__all__ = ["ExtractorTable", "Settings", "SettingsError", "SourceTable", "read_settings"]
