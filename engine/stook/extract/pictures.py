"""Pictures inside documents. A metafile's text is the document's own; a bitmap may be a scan."""

import re
import struct
import zlib

from stook.extract import metafiles
from stook.extract.reading import Reading

SMALLEST_SCAN = 10_000  # bytes: a smaller picture is an icon or a bullet
METAFILE_NAMES = (".emf", ".wmf")
# The picture records of the old Office formats (MS-ODRAW), by instance and type.
_STORED = {
    (0x3D4, 0x1A): "emf",
    (0x216, 0x1B): "wmf",
    (0x6E0, 0x1E): "png",
    (0x7A8, 0x1F): "dib",
    (0x6E4, 0x29): "tif",
    **{(instance, kind): "jpg" for instance in (0x46A, 0x6E2) for kind in (0x1D, 0x2A)},
}
_STORED_TYPE = re.compile(rb"\xf0(?<=..[\x1a-\x1f\x29\x2a]\xf0)(?=....)", re.DOTALL)


def is_wanted(size: int, out: Reading) -> bool:
    """Whether a bitmap of this size is to be read."""
    if size < SMALLEST_SCAN:
        return False
    out.depends_on("ocr")
    out.has_unread_pictures = not out.options.ocr
    return out.options.ocr


def read(data: bytes, extension: str, out: Reading) -> None:
    if metafiles.is_metafile(data):
        text, bitmaps = metafiles.contents(data)
        out.write(text)
        for bitmap in bitmaps:
            _attach(bitmap, "dib", out)
    else:
        _attach(data, extension, out)


def read_stored(stream: bytes, out: Reading) -> None:
    """Every picture record in a stream of a doc, xls or ppt file."""
    at = 0
    while match := _STORED_TYPE.search(stream, at):
        at = match.end()
        header, kind, size = struct.unpack_from("<HBxL", stream, at - 4)
        extension = _STORED.get((header >> 4 & ~1, kind))
        if not extension or header & 0xF or at + 4 + size > len(stream):
            continue
        start = at + 4 + (32 if header & 0x10 else 16)  # after one or two hashes
        at += 4 + size
        if extension not in ("emf", "wmf"):
            _attach(stream[start + 1 : at], extension, out)
            continue
        with out.part("a picture"):
            data = stream[start + 34 : at]
            if stream[start + 32] == 0:
                data = zlib.decompressobj().decompress(data, out.options.limits.size)
                out.spend(len(data))
            read(data, extension, out)


def _attach(data: bytes, extension: str, out: Reading) -> None:
    if not is_wanted(len(data), out):
        return
    if extension == "dib":
        size, depth, compression, colours = struct.unpack_from("<L10xHL12xL", data)
        palette = min(256, colours or (1 << depth if depth <= 8 else 0))
        masks = 12 if (size, compression) == (40, 3) else 0
        pixels = 14 + min(size, len(data)) + 4 * palette + masks
        data, extension = b"BM" + struct.pack("<L4xL", 14 + len(data), pixels) + data, "bmp"
    out.attach(f"picture.{extension}", data, incidental=True)
