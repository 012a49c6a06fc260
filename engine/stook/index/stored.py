"""Stored documents: records packed into zstd blocks."""

import struct
import threading
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec

from stook.document import PropertyValue

BLOCK_BYTES = 16 << 10
NEVER = -(1 << 63)
"""The stored time of a document without one. It sorts as the oldest."""

_this_thread = threading.local()
_SIZES = struct.Struct("<III")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Details(NamedTuple):
    author: str | None = None
    language: str | None = None
    properties: dict[str, PropertyValue] | None = None


class Record(NamedTuple):
    title: memoryview
    body: memoryview
    packed_details: memoryview
    whole: memoryview

    def details(self) -> Details:
        packed = self.packed_details
        return Details(*msgspec.msgpack.decode(packed)) if packed else Details()


def decompress(frame: bytes) -> memoryview:
    try:
        decompressor = _this_thread.decompressor
    except AttributeError:
        import zstandard

        decompressor = _this_thread.decompressor = zstandard.ZstdDecompressor()
    return memoryview(decompressor.decompress(frame))


def record_starts(block: memoryview) -> Iterator[int]:
    start = 0
    while start < len(block):
        yield start
        start += _SIZES.size + sum(_SIZES.unpack_from(block, start))


def record_at(block: memoryview, start: int) -> Record:
    title_size, body_size, details_size = _SIZES.unpack_from(block, start)
    title = start + _SIZES.size
    body = title + title_size
    details = body + body_size
    end = details + details_size
    return Record(block[title:body], block[body:details], block[details:end], block[start:end])


def to_microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_microseconds(count: int) -> datetime | None:
    return None if count == NEVER else _EPOCH + count * _MICROSECOND
