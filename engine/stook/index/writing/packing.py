"""Checks a Document's fields and packs them into a Batch."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime

import msgspec

from stook.access import Access
from stook.address import file_name
from stook.document import Document, Scalar
from stook.errors import DocumentError
from stook.index.segment import address_hash
from stook.index.stored import NEVER, to_microseconds
from stook_ext.batch import LARGEST_TEXT, Batch

LONGEST_ADDRESS = 1 << 16

_NO_DETAILS = (None, None, None, None)
_UNFIT = re.compile("[\0-\x1f\ud800-\udfff]")
_PASSWORD = re.compile(r"[^/]*//[^/?#:]*:[^/?#]*@")
_TYPES: dict[str, tuple[type, ...]] = {
    "url": (str,),
    "title": (str,),
    "body": (str,),
    "access": (Access, type(None)),
    "properties": (Mapping, type(None)),
    "modified": (date, type(None)),
    "author": (str, type(None)),
    "size": (int, type(None)),
    "language": (str, type(None)),
    "source": (str, type(None)),
    "container": (str, type(None)),
}


def pack(batch: Batch, document: Document, sequence: int, access: int) -> int:
    """Returns the batch's size in bytes. On an error the batch is unchanged."""
    url = document.url
    if not url.isprintable() or "@" in url or not 0 < len(url) <= LONGEST_ADDRESS:
        _check_address(url)
    label = address = url.encode()
    container = details = b""
    if document.source is not None or document.container is not None:
        container = _name(document, document.container)
        label = b"\0".join((address, _name(document, document.source), container))
    if (document.author, document.size, document.language, document.properties) != _NO_DETAILS:
        details = _details(document)
    try:
        return batch.add(
            label,
            document.title,
            document.body,
            file_name(url),
            container,
            details,
            NEVER if document.modified is None else to_microseconds(_utc(url, document.modified)),
            address_hash(address),
            sequence,
            access,
        )
    except OverflowError:
        raise DocumentError(f"{url} has more than {LARGEST_TEXT >> 20} MB of text") from None


def check_types(document: Document) -> None:
    if not isinstance(document, Document):
        raise DocumentError(f"a stook.Document is needed, not {type(document).__name__}")
    for field, kinds in _TYPES.items():
        value = getattr(document, field)
        if not isinstance(value, kinds):
            wanted = "datetime" if kinds[0] is date else kinds[0].__name__
            raise DocumentError(
                f"the {field} of {document.url!r} must be {wanted}, not {type(value).__name__}"
            )


def _check_address(url: str) -> None:
    if not 0 < len(url) <= LONGEST_ADDRESS:
        raise DocumentError(f"a url has 1 to {LONGEST_ADDRESS:,} characters, not {len(url):,}")
    if _PASSWORD.match(url):
        raise DocumentError("a url must not hold a password, as everyone who finds it sees it")
    if unfit := _UNFIT.search(url):
        raise DocumentError(f"the url {url!r} holds {unfit[0]!r}: percent-encode it")


def _name(document: Document, name: str | None) -> bytes:
    if name is not None and _UNFIT.search(name):
        raise DocumentError(f"the source or container of {document.url} has a control character")
    return b"" if name is None else name.encode()


def _details(document: Document) -> bytes:
    check_types(document)
    url, size, properties = document.url, document.size, document.properties
    if size is not None and not 0 <= size < 1 << 63:
        raise DocumentError(f"the size of {url} must be a number of bytes, not {size}")
    values: dict[Scalar, Scalar | list[Scalar]] = {}
    for name, value in (properties or {}).items():
        if not isinstance(name, str):
            raise DocumentError(f"a property's name is text, but {url} has {name!r}")
        if isinstance(value, list | tuple):
            values[_scalar(url, name, name)] = [_scalar(url, name, item) for item in value]
        elif value is not None:
            values[_scalar(url, name, name)] = _scalar(url, name, value)
    author, language = (
        text and _scalar(url, "", text) for text in (document.author, document.language)
    )
    return msgspec.msgpack.encode((author, size, language, None if properties is None else values))


def _scalar(url: str, name: str, value: object) -> Scalar:
    if isinstance(value, str):
        return value.encode("utf-8", "replace").decode()
    if isinstance(value, date):
        return _utc(url, value)
    if isinstance(value, int) and -(1 << 63) <= value < 1 << 63:
        return value
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    raise DocumentError(
        f"the property {name!r} of {url} is {value!r:.60}: it must be text, a finite number of "
        "up to 64 bits, true or false, a date, or a list of those"
    )


def _utc(url: str, time: date) -> datetime:
    if not isinstance(time, datetime):
        return datetime(time.year, time.month, time.day, tzinfo=UTC)
    try:
        return time.replace(tzinfo=UTC) if time.utcoffset() is None else time.astimezone(UTC)
    except OverflowError:
        raise DocumentError(f"the time {time} of {url} is out of range") from None
