"""The old Office formats, with no more in them than a reader of text needs."""

import struct
from collections.abc import Sequence

from bench.documents.plain import AUTHOR, cells
from stook.extract.storage import Tree, pack


def summary(title: str, code_page: int = 1252) -> Tree:
    values = {1: struct.pack("<LL", 2, code_page)}
    for key, text in ((2, title), (4, AUTHOR)):
        data = text.encode(f"cp{code_page}") + b"\0"
        values[key] = struct.pack("<LL", 30, len(data)) + data + bytes(-len(data) % 4)
    index, body = b"", b""
    for key, value in values.items():
        index += struct.pack("<LL", key, 8 + 8 * len(values) + len(body))
        body += value
    identity = bytes.fromhex("e0859ff2f94f6810ab9108002b27b3d9")
    header = struct.pack("<HHL16xL16sL", 0xFFFE, 0, 0x20005, 1, identity, 48)
    section = struct.pack("<LL", 8 + len(index) + len(body), len(values)) + index + body
    return {"\x05SummaryInformation": header + section}


def doc_streams(title: str, paragraphs: Sequence[str], encrypted: bool = False) -> Tree:
    text = "".join(f"{each}\r" for each in paragraphs).encode("utf-16-le")
    start, length = 1024, len(text) // 2
    pieces = struct.pack("<BLLLHLH", 2, 16, 0, length, 0, start, 0)
    header = bytearray(start)
    struct.pack_into("<HH2xH2xHH", header, 0, 0xA5EC, 0xC1, 0x409, 0x1200 | encrypted << 8, 0xBF)
    struct.pack_into("<LLH", header, 24, start, start + len(text), 14)
    struct.pack_into("<HL8xL", header, 62, 22, start + len(text), length)
    struct.pack_into("<H", header, 152, 93)
    struct.pack_into("<LL", header, 418, 0, len(pieces))
    return {"WordDocument": bytes(header) + text, "1Table": pieces, **summary(title)}


def doc(title: str, paragraphs: Sequence[str]) -> bytes:
    return pack(doc_streams(title, paragraphs))


def biff(kind: int, body: bytes = b"") -> bytes:
    return struct.pack("<HH", kind, len(body)) + body


def wide_string(text: str) -> bytes:
    return struct.pack("<HB", len(text), 1) + text.encode("utf-16-le")


def xls(title: str, paragraphs: Sequence[str], records: bytes = b"") -> bytes:
    def begin(kind: int) -> bytes:
        return biff(0x809, struct.pack("<HH12x", 0x600, kind))

    def book(sheet_at: int) -> bytes:
        return begin(5) + biff(0x85, struct.pack("<LHBB", sheet_at, 0, 5, 0) + b"Costs") + biff(10)

    labels = b"".join(
        biff(0x204, struct.pack("<HHH", row, column, 0) + wide_string(cell))
        for row, text in enumerate(paragraphs)
        for column, cell in enumerate(cells(text))
    )
    sheet = begin(0x10) + labels + records + biff(10)
    return pack({"Workbook": book(len(book(0))) + sheet, **summary(title)})


def atom(kind: int, body: bytes, instance: int = 0, version: int = 0) -> bytes:
    return struct.pack("<HHL", instance << 4 | version, kind, len(body)) + body


def container(kind: int, *children: bytes, instance: int = 0) -> bytes:
    return atom(kind, b"".join(children), instance, 0xF)


def text_box(text: str, kind: int = 4) -> bytes:
    words = atom(3999, struct.pack("<L", kind)), atom(4000, text.encode("utf-16-le"))
    return container(0xF004, container(0xF00D, *words))


def ppt_of(
    title: str,
    slides: Sequence[bytes],
    notes: Sequence[bytes] = (),
    master: bytes = b"",
    stale: bytes = b"",
) -> bytes:
    """`stale` is a slide that an earlier save left behind."""
    pages = [
        [container(1006, atom(1007, struct.pack("<12xL8x", 256)), each) for each in slides],
        [container(1016, master)],
        [container(1008, each) for each in notes],
    ]
    data, places, lists = container(1006, stale), [], []
    for instance, group in enumerate(pages):
        entries = []
        for number, page in enumerate(group):
            places.append(len(data))
            data += page
            entries.append(atom(1011, struct.pack("<L8xL4x", len(places), 256 + number)))
        lists.append(container(4080, *entries, instance=instance))
    places.append(len(data))
    data += container(1000, *lists)
    directory = atom(6002, struct.pack(f"<{len(places) + 1}L", len(places) << 20 | 1, *places))
    edit = atom(4085, struct.pack("<12xLL8x", len(data), len(places)))
    user = atom(4086, struct.pack("<LLL", 20, 0xE391C05F, len(data) + len(directory)))
    return pack(
        {"PowerPoint Document": data + directory + edit, "Current User": user, **summary(title)}
    )


def ppt(title: str, paragraphs: Sequence[str]) -> bytes:
    return ppt_of(title, [text_box(text) for text in paragraphs])
