"""Messages and mailboxes."""

import struct
import zlib
from collections.abc import Mapping, Sequence
from email.message import EmailMessage

from bench.documents import plain
from bench.documents.plain import AUTHOR
from stook.extract.storage import Tree, pack

SENT = 133537554000000000  # 2024-03-01 08:30 UTC, as Windows counts


def message(title: str, paragraphs: Sequence[str]) -> EmailMessage:
    mail = EmailMessage()
    mail["From"] = f"{AUTHOR} <facilities@example.org>"
    mail["To"] = "staff@example.org"
    mail["Subject"] = title
    mail["Date"] = "Fri, 01 Mar 2024 09:30:00 +0100"
    mail["Message-ID"] = f"<{zlib.crc32(repr((title, paragraphs)).encode())}@example.org>"
    mail.set_content(plain.txt("", paragraphs).decode())
    return mail


def eml(title: str, paragraphs: Sequence[str]) -> bytes:
    return message(title, paragraphs).as_bytes()


def mbox_of(messages: Sequence[bytes]) -> bytes:
    return b"".join(b"From - Fri Mar  1 09:30:00 2024\n" + each + b"\n" for each in messages)


def mbox(title: str, paragraphs: Sequence[str]) -> bytes:
    return mbox_of([eml(title, paragraphs[n : n + 5]) for n in range(0, len(paragraphs), 5)])


def msg_streams(properties: Mapping[int, str | bytes | int], header: int = 32) -> Tree:
    """Bytes are an 8-bit string, but for the properties that are binary."""
    streams, fixed = {}, bytes(header)
    for key, value in properties.items():
        if isinstance(value, int):
            fixed += struct.pack("<HH4xQ", 0x40 if value >> 32 else 3, key, value)
        elif isinstance(value, str):
            streams[f"__substg1.0_{key:04X}001F"] = value.encode("utf-16-le")
        else:
            kind = 0x102 if key in (0x1009, 0x1013, 0x3701) else 0x1E
            streams[f"__substg1.0_{key:04X}{kind:04X}"] = value
    return {**streams, "__properties_version1.0": fixed}


def msg(title: str, paragraphs: Sequence[str]) -> bytes:
    body = "\r\n".join(paragraphs)
    return pack(
        msg_streams({0x1A: "IPM.Note", 0x37: title, 0x0C1A: AUTHOR, 0x39: SENT, 0x1000: body})
    )
