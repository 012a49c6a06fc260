"""Zip files that are one document: Office Open XML, OpenDocument and EPUB."""

import posixpath
import zipfile
from collections.abc import Callable, Iterator
from typing import IO
from urllib.parse import unquote

from stook.extract import markup, pictures
from stook.extract.content import Content
from stook.extract.model import Unreadable
from stook.extract.reading import Reading

_MAIN_PARTS = {"word/document": "docx", "xl/workbook": "xlsx", "ppt/presentation": "pptx"}
_MIMETYPES = {
    b"epub+zip": "epub",
    b".text": "odt",
    b".writer": "odt",
    b".spreadsheet": "ods",
    b".calc": "ods",
    b".presentation": "odp",
    b".impress": "odp",
}


def open_zip(content: Content) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(content.open())
    except (zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError):
        from stook.extract.salvage import SalvagedZip

        return SalvagedZip(content.open())


def warn_if_salvaged(archive: zipfile.ZipFile, out: Reading) -> None:
    if type(archive) is not zipfile.ZipFile:
        detail = "its zip directory is missing or broken, so some of it may be lost"
        out.warn("damaged", detail, "restore it")


def kind_of(content: Content) -> str:
    archive = content.view(open_zip)
    names = content.view(_by_name)
    if "[content_types].xml" in names or "_rels/.rels" in names:
        for name in names:
            if kind := _MAIN_PARTS.get(name.rpartition(".")[0].rstrip("0123456789")):
                return kind
    if "meta-inf/container.xml" in names and any(name.endswith(".opf") for name in names):
        return "epub"
    if "content.xml" in names and ("mimetype" in names or "meta-inf/manifest.xml" in names):
        if "mimetype" not in names:
            return "odt"
        with archive.open(names["mimetype"]) as stream:
            stated = stream.read(100)
        return next((kind for mark, kind in _MIMETYPES.items() if mark in stated), "odg")
    return ""


def _by_name(content: Content) -> dict[str, zipfile.ZipInfo]:
    entries = content.view(open_zip).infolist()
    return {entry.filename.replace("\\", "/").lstrip("/").lower(): entry for entry in entries}


def resolve(base: str, target: str) -> str:
    """The name of the part that `target`, a relative URL in the part `base`, refers to."""
    path = unquote(target.partition("#")[0]).replace("\\", "/")
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(base), path)).lstrip("/")


class Package:
    """Parts by name, in any case. All that is unpacked counts towards the limits."""

    def __init__(self, content: Content, out: Reading) -> None:
        self._archive = content.view(open_zip)
        self._entries = content.view(_by_name)
        self._out = out
        warn_if_salvaged(self._archive, out)

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._entries

    def names(self) -> list[str]:
        return [entry.filename for entry in self._entries.values() if not entry.is_dir()]

    def open(self, name: str) -> IO[bytes]:
        if name not in self:
            raise Unreadable("damaged", f"its part {name} is missing", "restore it")
        entry = self._entries[name.lower()]
        if entry.flag_bits & 1:
            raise Unreadable.encrypted()
        return self._archive.open(entry)

    def chunks(self, name: str) -> Iterator[bytes]:
        with self.open(name) as stream:
            yield from self._out.chunks(stream)

    def read(self, name: str) -> bytes:
        return b"".join(self.chunks(name))

    def xml(
        self, name: str, fold: tuple[str, Callable[[markup.Element], None]] | None = None
    ) -> markup.Element:
        return markup.parse(self.chunks(name), fold)

    def attach(self, name: str) -> None:
        """An embedded file."""
        from stook.extract.ole import attach_object

        attach_object(posixpath.basename(name), self.read(name), self._out)

    def read_picture(self, name: str) -> None:
        if name not in self:
            return
        if name.lower().endswith(pictures.METAFILE_NAMES):
            pictures.read(self.read(name), name.rpartition(".")[2], self._out)
        elif pictures.is_wanted(self._entries[name.lower()].file_size, self._out):
            self._out.attach(posixpath.basename(name), lambda: self.open(name), incidental=True)
