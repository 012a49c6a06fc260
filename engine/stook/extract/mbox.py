"""Mailboxes in the mbox format, read a message at a time."""

import re
import zlib
from collections.abc import Iterator
from typing import IO

from stook.extract.content import Content
from stook.extract.model import Unreadable
from stook.extract.reading import Reading

# Not every writer escapes "From " in a body, so a separator must have a header after it.
_SEPARATOR = re.compile(
    rb"\nFrom (?:[^\r\n]{0,300}\d:\d\d[^\r\n]{0,80}|\S{0,300} ?)\r?\n(?=>?[!-9;-~]{1,80}:)"
)
_ESCAPED = re.compile(rb"\n>(>*From )")
_HEADER_END = re.compile(rb"\n\r?\n|\Z")
_MESSAGE_ID = re.compile(rb"^message-id:\s*(\S+)", re.IGNORECASE | re.MULTILINE)
_EXPUNGED = re.compile(rb"^X-Mozilla-Status: [0-9a-f]{3}[89a-f]", re.IGNORECASE | re.MULTILINE)
_CHUNK, _OVERLAP = 4 << 20, 1000


def read(content: Content, out: Reading) -> None:
    for data in _messages(content.open(), content.limits.size):
        end = _HEADER_END.search(data)
        headers = data[: end.start()] if end else data
        if _EXPUNGED.search(headers):  # deleted in Thunderbird, but not yet compacted away
            continue
        # Named by its identity, not its place, so that deleting one does not rename the rest.
        identity = _MESSAGE_ID.search(headers)
        name = f"message-{zlib.crc32(identity[1] if identity else headers):08x}.eml"
        with out.member(name) as member:
            if len(data) > content.limits.size:
                raise Unreadable.oversized(len(data), content.limits.size)
            member.read(Content(_ESCAPED.sub(rb"\n\1", data), name, content.limits))


def _messages(file: IO[bytes], limit: int) -> Iterator[bytes]:
    """Of a message that is over the limit, only enough is kept to show that."""
    while (line := file.readline(_CHUNK)) and b"From " not in line:
        pass
    buffer = bytearray()
    while chunk := file.read(_CHUNK):
        searched = max(0, len(buffer) - _OVERLAP)
        buffer += chunk
        start = 0
        for begin, end in [match.span() for match in _SEPARATOR.finditer(buffer, searched)]:
            yield bytes(buffer[start:begin])
            start = end
        del buffer[:start]
        del buffer[limit + 1 : -_OVERLAP]
    yield bytes(buffer)
