"""zip and tar archives, and single compressed files."""

import contextlib
import functools
import io
import stat
import tarfile
import zipfile
from datetime import UTC, datetime
from typing import IO, cast

from stook.extract import signatures
from stook.extract.content import Content
from stook.extract.decoding import decode
from stook.extract.model import Unreadable
from stook.extract.package import open_zip, warn_if_salvaged
from stook.extract.reading import Reading

_ENCRYPTED, _UTF8_NAME = 1, 0x800


def read_zip(content: Content, out: Reading) -> None:
    archive = content.view(open_zip)
    warn_if_salvaged(archive, out)
    out.write(decode(archive.comment) if archive.comment else None)
    for entry, name in zip(archive.infolist(), _names(archive, out), strict=True):
        if entry.is_dir() or stat.S_ISLNK(entry.external_attr >> 16) or _is_litter(name):
            continue
        modified = None
        with contextlib.suppress(ValueError):
            modified = datetime(*entry.date_time, tzinfo=UTC)
        out.attach(name, functools.partial(_open_entry, archive, entry), modified=modified)


def read_tar(content: Content, out: Reading) -> None:
    _read_tar(content.open(), out)


def read_compressed(content: Content, out: Reading) -> None:
    """A compressed tar is an archive. Any other compressed file is the file inside."""
    with _decompress(content) as stream:
        start = stream.read(512)
    with _decompress(content) as stream:
        forgiving = cast(IO[bytes], io.BufferedReader(_UpToDamage(stream, out)))
        with contextlib.suppress(ValueError):
            if signatures.tar(Content(start, "", content.limits)):
                return _read_tar(forgiving, out)
        return out.include(content.name.rpartition(".")[0] or content.name, forgiving)


def _names(archive: zipfile.ZipFile, out: Reading) -> list[str]:
    """A name that is not marked as UTF-8 is in UTF-8 anyway, or in its maker's code page."""
    names = [entry.filename for entry in archive.infolist()]
    unmarked = [
        number
        for number, entry in enumerate(archive.infolist())
        if not entry.flag_bits & _UTF8_NAME and not entry.filename.isascii()
    ]
    if unmarked:
        out.depends_on("encoding")
    for number in unmarked:
        names[number] = decode(names[number].encode("cp437"), out.options.encoding or "cp850")
    return names


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & _ENCRYPTED:
        raise Unreadable.encrypted()
    try:
        return archive.open(entry)
    except NotImplementedError:
        method = zipfile.compressor_names.get(entry.compress_type, entry.compress_type)  # type: ignore[attr-defined]
        detail = f"it is compressed by a method that stook does not read ({method})"
        raise Unreadable("unknown", detail, "zip it again with Deflate") from None


def _read_tar(stream: IO[bytes], out: Reading) -> None:
    with tarfile.open(fileobj=stream, mode="r|", errors="replace", bufsize=1 << 16) as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or they pile up
            if not entry.isfile() or _is_litter(entry.name):
                out.spend(tarfile.BLOCKSIZE + entry.size)
                continue
            modified = datetime.fromtimestamp(entry.mtime, UTC) if 0 < entry.mtime < 2**33 else None
            with cast(IO[bytes], archive.extractfile(entry)) as data:
                out.attach(entry.name, lambda: contextlib.nullcontext(data), modified=modified)
                out.spend(entry.size - data.tell())  # skipping it unpacks it too
        # tarfile takes a broken or missing header for the end, which is really blocks of zeros.
        cut_off = archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE
        if cut_off or archive.fileobj.read(tarfile.BLOCKSIZE).strip(b"\0"):
            raise Unreadable("damaged", "it breaks off, so the rest was not read", "restore it")


def _is_litter(name: str) -> bool:
    """What macOS adds to an archive, and hides again when it opens one."""
    last = name.rpartition("/")[2]
    return name.startswith("__MACOSX/") or last.startswith("._") or last == ".DS_Store"


def _decompress(content: Content) -> io.BufferedIOBase:
    file = content.open()
    if content.head.startswith(b"\x1f"):
        import gzip

        return gzip.GzipFile(fileobj=file, mode="rb")
    if content.head.startswith(b"B"):
        import bz2

        return bz2.BZ2File(file)
    if content.head.startswith(b"\xfd"):
        import lzma

        return lzma.LZMAFile(file)
    import zstandard

    reader = zstandard.ZstdDecompressor().stream_reader(
        file, read_across_frames=True, closefd=False
    )
    return cast(io.BufferedIOBase, reader)


class _UpToDamage(io.RawIOBase):
    """Ends with a warning where the compressed data breaks, so that what came before is kept."""

    def __init__(self, stream: io.BufferedIOBase, out: Reading) -> None:
        self._stream: io.BufferedIOBase | None = stream
        self._out = out

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        stream, self._stream = self._stream, None
        if stream is not None:
            with self._out.part("the end of its compressed data"):
                size = stream.readinto1(buffer)
                self._stream = stream
                return size
        return 0
