"""Outlook .msg files (MS-OXMSG)."""

import functools
import struct

from stook.extract import mapi
from stook.extract.content import Content
from stook.extract.ole import attach_storage
from stook.extract.reading import Reading
from stook.extract.storage import Storage

_FIXED = "__properties_version1.0"
# The sizes of that stream's header.
_TOP, _EMBEDDED, _CHILD = 32, 24, 8


def read(content: Content, out: Reading) -> None:
    mapi.read_message(_item(content.view(Storage.of), _TOP), out)


def _item(storage: Storage, header: int) -> mapi.Item:
    table = storage.read(_FIXED)[header:]
    rows = struct.iter_unpack("<HH4x8s", table[: len(table) // 16 * 16])
    fixed = {key: (kind, value) for kind, key, value in rows if kind in (mapi.LONG, mapi.TIME)}

    def get(key: int) -> tuple[int, bytes] | None:
        for kind in (mapi.WIDE_STRING, mapi.STRING, mapi.BINARY):
            if (name := f"__substg1.0_{key:04x}{kind:04x}") in storage:
                return kind, storage.read(name)
        return fixed.get(key)

    item = mapi.Item(
        get,
        recipients=lambda: (_item(each, _CHILD) for each in storage.storages("__recip_")),
        attachments=lambda: (_item(each, _CHILD) for each in storage.storages("__attach_")),
    )
    for inner in storage.storages("__substg1.0_3701000d"):
        if _FIXED in inner:
            item.message = _item(inner, _EMBEDDED)
        else:
            item.attach_object = functools.partial(attach_storage, inner)
    return item
