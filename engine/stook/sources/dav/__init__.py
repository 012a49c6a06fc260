"""WebDAV folders, at dav: and davs: addresses."""

from stook.sources.dav.source import DavSource

__all__ = ["DavSource"]
