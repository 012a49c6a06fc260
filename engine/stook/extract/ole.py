"""Objects embedded in documents, and compound files of no better-known kind."""

import re
import struct
from pathlib import PureWindowsPath

from stook.extract.content import Content
from stook.extract.model import Unreadable
from stook.extract.reading import Reading
from stook.extract.registry import installed
from stook.extract.signatures import OLE
from stook.extract.storage import Storage, pack
from stook.extract.summary import read_properties

_DOCUMENTS = ("worddocument", "workbook", "book", "powerpoint document", "encryptedpackage")
_PACKAGED = re.compile(rb"\x02\0([^\0]*)\0[^\0]*\0....(....)", re.DOTALL)


def read(content: Content, out: Reading) -> None:
    root = content.view(Storage.of)
    read_properties(root, out)
    if "encryptedpackage" in root or "\tdrmcontent" in root:
        raise Unreadable.encrypted()
    if not _attach_payload("object", root, out):
        raise installed().refusal(content)


def attach_object(name: str, data: bytes, out: Reading) -> None:
    """An embedded file, which may be wrapped in a compound file."""
    if not data.startswith(OLE):
        out.attach(name, data)
        return
    root = Storage.of(Content(data, name, out.options.limits))
    stem = name.rpartition(".")[0] or name
    if any(stream in root for stream in _DOCUMENTS) or "__properties_version1.0" in root:
        _attach_as_its_kind(stem, data, out)
    else:
        _attach_payload(stem, root, out)


def attach_storage(storage: Storage, out: Reading, name: str = "") -> None:
    name = name or f"object {storage.name.strip('_')}"
    with out.part(f"its embedded {name}"):
        if any(stream in storage for stream in _DOCUMENTS):
            _attach_as_its_kind(name, pack(storage.tree()), out)
        else:
            _attach_payload(name, storage, out)


def attach_package(data: bytes, out: Reading) -> bool:
    """A file that was dragged into a document: its name, two paths, and its bytes."""
    match = _PACKAGED.match(data)
    if not match:
        return False
    at = match.end() + struct.unpack("<L", match[2])[0]
    if at + 4 > len(data):
        return False  # only a link
    end = at + 4 + struct.unpack_from("<L", data, at)[0]
    name = match[1].decode("cp1252", "replace")
    wide: list[str] = []  # newer versions repeat the path and the name in Unicode
    tail = data[end:]
    while len(tail) >= 4 and len(wide) < 2:
        size = 4 + 2 * struct.unpack_from("<L", tail)[0]
        wide.append(tail[4:size].decode("utf-16-le", "replace"))
        tail = tail[size:]
    name = wide[1] if len(wide) == 2 and wide[1] else name
    out.attach(PureWindowsPath(name).name, data[at + 4 : end])
    return True


def _attach_payload(stem: str, storage: Storage, out: Reading) -> bool:
    """Equations, controls and the like have none, and are left out."""
    if native := storage.read("\x01ole10native"):
        return attach_package(native[4:], out)
    for stream in ("package", "package_stream", "embeddedodf", "contents"):
        if data := storage.read(stream):
            return _attach_as_its_kind(stem, data, out)
    return False


def _attach_as_its_kind(stem: str, data: bytes, out: Reading) -> bool:
    """An object has no file name, so its content gives it an extension."""
    found = installed().recognise(Content(data, "", out.options.limits))
    if found.name in ("unknown", "text"):
        return False
    out.attach(".".join([stem, *found.extensions[:1]]), data, incidental=found.name == "image")
    return True
