"""winmail.dat (MS-OXTNEF), in which Outlook wraps a message's body and attachments."""

import struct
from collections.abc import Iterator

from stook.extract import mapi
from stook.extract.content import Content
from stook.extract.reading import Reading

_NEW_ATTACHMENT, _CODE_PAGE, _PROPERTY_LISTS = 0x9002, 0x9007, (0x9003, 0x9005)
_ATTRIBUTES = {
    0x8004: (mapi.SUBJECT, mapi.STRING),
    0x800C: (mapi.BODY, mapi.STRING),
    0x800F: (mapi.DATA, mapi.BINARY),
    0x8010: (mapi.SHORT_FILE_NAME, mapi.STRING),
    _CODE_PAGE: (mapi.CODE_PAGE, mapi.LONG),
}
_VARIABLE = (mapi.STRING, mapi.WIDE_STRING, mapi.BINARY, mapi.OBJECT)
_SIZES = {0x05: 8, 0x06: 8, 0x07: 8, 0x14: 8, mapi.TIME: 8, 0x48: 16}
_MANY = 0x1000

Properties = dict[int, tuple[int, bytes]]


def read(content: Content, out: Reading) -> None:
    data, at = content.data, 6
    message: Properties = {}
    attachments: list[Properties] = []
    with out.part("the end of its winmail.dat"):
        while at + 9 <= len(data):
            level, attribute, size = struct.unpack_from("<BH2xL", data, at)
            value = data[at + 9 : at + 9 + size]
            at += 11 + size
            if attribute == _NEW_ATTACHMENT:
                attachments.append({})
            owner = attachments[-1] if level == 2 else message
            if attribute in _ATTRIBUTES:
                key, kind = _ATTRIBUTES[attribute]
                owner[key] = kind, value
            elif attribute in _PROPERTY_LISTS:
                owner.update(_properties(value))
    items = [mapi.Item(attachment.get) for attachment in attachments]
    mapi.read_message(mapi.Item(message.get, attachments=lambda: items), out)


def _properties(data: bytes) -> Iterator[tuple[int, tuple[int, bytes]]]:
    at = 0

    def take(size: int) -> bytes:
        nonlocal at
        if at + size > len(data):
            raise ValueError("a property is cut off")
        start, at = at, at + size + -size % 4
        return data[start : start + size]

    def number() -> int:
        return int.from_bytes(take(4), "little")

    for _ in range(number()):
        key, kind = divmod(number(), 1 << 16)
        if key >= 0x8000:  # named: a GUID, and a number or a string
            take(16)
            take(number() if number() else 4)
        many, kind = kind & _MANY, kind & ~_MANY
        for _ in range(number() if many or kind in _VARIABLE else 1):
            value = take(number() if kind in _VARIABLE else _SIZES.get(kind, 4))
            yield key, (kind, value[16:] if kind == mapi.OBJECT else value)  # after its interface
