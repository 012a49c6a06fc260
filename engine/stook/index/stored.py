"""Stored documents: records packed into zstd blocks."""

import struct
import threading
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from stook_ext.batch import read_record

BLOCK_BYTES = 8 << 10
NEVER = -(1 << 63)
"""The stored time of a document without one. It sorts as the oldest."""

_this_thread = threading.local()
_SIZES = struct.Struct("<III")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Details(msgspec.Struct, array_like=True, frozen=True, gc=False):
    author: str | None = None
    language: str | None = None
    properties: dict[str, Any] | None = None


class Record(msgspec.Struct, gc=False):
    title: str
    body: bytes
    details: Details


_NO_DETAILS = Details()
_decode_details = msgspec.msgpack.Decoder(Details).decode


def record_in(block: memoryview, skipped: int) -> Record:
    title, body, details = read_record(block, skipped)
    return Record(title, body, _decode_details(details) if details else _NO_DETAILS)


def decompress(frame: bytes) -> memoryview:
    try:
        decompressor = _this_thread.decompressor
    except AttributeError:
        import zstandard

        decompressor = _this_thread.decompressor = zstandard.ZstdDecompressor()
    return memoryview(decompressor.decompress(frame))


def packed_records(block: memoryview) -> Iterator[memoryview]:
    start = 0
    while start < len(block):
        end = start + _SIZES.size + sum(_SIZES.unpack_from(block, start))
        yield block[start:end]
        start = end


def to_microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_microseconds(count: int) -> datetime | None:
    return None if count == NEVER else _EPOCH + count * _MICROSECOND
