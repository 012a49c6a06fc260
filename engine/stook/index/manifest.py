"""The one file that says what a catalog holds. Replacing it is a commit."""

from pathlib import Path
from zlib import crc32

import msgspec

from stook.configuration import Configuration
from stook.errors import DamageError
from stook.index.files import FORMAT, refuse_other_format


class SegmentEntry(msgspec.Struct, frozen=True):
    file: str
    access_file: str
    language: str


class Manifest(msgspec.Struct, frozen=True):
    generation: int
    configuration: Configuration
    analyser: str
    segments: tuple[SegmentEntry, ...] = ()
    hidden: tuple[tuple[str, bool], ...] = ()
    """Addresses that no search shows, each with whether it is only the start of them."""
    marks: dict[str, str] = msgspec.field(default_factory=dict)


class _Versioned(msgspec.Struct):
    format: int


class _Envelope(_Versioned):
    checksum: int
    catalog: msgspec.Raw


def encode_manifest(manifest: Manifest) -> bytes:
    catalog = msgspec.json.format(msgspec.json.encode(manifest))
    return msgspec.json.encode(_Envelope(FORMAT, crc32(catalog), msgspec.Raw(catalog)))


def decode_manifest(data: bytes, path: Path) -> Manifest:
    try:
        refuse_other_format(path, msgspec.json.decode(data, type=_Versioned).format)
        envelope = msgspec.json.decode(data, type=_Envelope)
        if crc32(envelope.catalog) != envelope.checksum:
            raise DamageError(str(path), "it fails its checksum")
        return msgspec.json.decode(envelope.catalog, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamageError(str(path), f"it cannot be parsed ({error})") from None
