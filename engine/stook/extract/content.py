"""A file's bytes, loaded no sooner than a reader needs them."""

import io
from collections.abc import Callable
from typing import IO, Any, TypeVar, cast

from stook.extract.model import Limits, Unreadable

HEAD_BYTES = 8192

T = TypeVar("T")


class Content:
    """What a reader is given. `head` is its first bytes; `extension` is lower-case, without dot."""

    def __init__(
        self, source: bytes | IO[bytes], name: str, limits: Limits, content_type: str | None = None
    ) -> None:
        self._source = source
        self._views: dict[Callable[[Content], Any], Any] = {}
        self.limits = limits
        self.name = name.rpartition("/")[2]
        stem, _, extension = self.name.rpartition(".")
        self.extension = extension.lower() if stem else ""
        self.media_type = ""
        self.charset: str | None = None
        if content_type:
            from email.message import Message

            header = Message()
            header["content-type"] = content_type
            self.media_type, self.charset = header.get_content_type(), header.get_content_charset()
        if isinstance(source, bytes):
            self.size, self.head = len(source), source[:HEAD_BYTES]
        else:
            self.size = source.seek(0, io.SEEK_END)
            self.head = self.open().read(HEAD_BYTES)

    @property
    def data(self) -> bytes:
        """All of it. Past the size limit this ends the reading; `open` has no limit."""
        if self.size > self.limits.size:
            raise Unreadable.oversized(self.size, self.limits.size)
        if not isinstance(self._source, bytes):
            self._source = self.open().read(self.size)
        return self._source

    def open(self) -> IO[bytes]:
        """A seekable file, at its start. Do not close it."""
        if isinstance(self._source, bytes):
            return io.BytesIO(self._source)
        self._source.seek(0)
        return self._source

    def view(self, parse: Callable[["Content"], T]) -> T:
        """`parse(self)`, worked out once for all the sniffers and the reader."""
        if parse not in self._views:
            self._views[parse] = parse(self)
        return cast(T, self._views[parse])
