"""Writes a small Unicode .pst file (MS-PST): every structure fits in one block or page."""

import struct
import zlib
from dataclasses import dataclass, field

Properties = dict[int, str | bytes | int | tuple[int, int]]
"""A pair is an object: its node and its size."""

_ROOT, _ROW_ID = 0x122, 0x67F2


@dataclass
class Message:
    properties: Properties
    attachments: dict[str, "bytes | Message"] = field(default_factory=dict)
    recipients: list[Properties] = field(default_factory=list)


def _crc(data: bytes) -> int:
    return zlib.crc32(data, 0xFFFFFFFF) ^ 0xFFFFFFFF


class _Heap:
    def __init__(self) -> None:
        self.items: list[bytes] = []

    def add(self, data: bytes) -> int:
        self.items.append(data)
        return len(self.items) << 5

    def cell(self, value: str | bytes | int | tuple[int, int]) -> tuple[int, int]:
        if isinstance(value, int):
            return 0x03, value
        if isinstance(value, tuple):
            return 0x0D, self.add(struct.pack("<LL", *value))
        if isinstance(value, str):
            return 0x1F, self.add(value.encode("utf-16-le"))
        return 0x102, self.add(value)

    def tree(self, key_size: int, value_size: int, records: bytes) -> int:
        leaves = self.add(records) if records else 0
        return self.add(struct.pack("<4BL", 0xB5, key_size, value_size, 0, leaves))

    def finish(self, client: int, root: int) -> bytes:
        offsets = [12]
        for item in self.items:
            offsets.append(offsets[-1] + len(item))
        body = b"".join(self.items) + bytes(offsets[-1] % 2)
        index = struct.pack(f"<HH{len(offsets)}H", len(self.items), 0, *offsets)
        return struct.pack("<HBBL4x", 12 + len(body), 0xEC, client, root) + body + index


def _context(properties: Properties) -> bytes:
    heap = _Heap()
    records = [struct.pack("<HHL", key, *heap.cell(properties[key])) for key in sorted(properties)]
    return heap.finish(0xBC, heap.tree(2, 6, b"".join(records)))


def _table(rows: dict[int, Properties]) -> bytes:
    heap = _Heap()
    kinds, matrix = {_ROW_ID: 3}, b""
    for identity, row in rows.items():
        matrix += struct.pack("<L", identity)
        for key, value in row.items():
            kinds[key], cell = heap.cell(value)
            matrix += struct.pack("<L", cell)
        matrix += b"\xff"
    index = heap.tree(4, 4, b"".join(struct.pack("<LL", id, n) for n, id in enumerate(rows)))
    width, cells = 4 * len(kinds), heap.add(matrix) if rows else 0
    info = struct.pack("<BB4H3L", 0x7C, len(kinds), width, width, width, width + 1, index, cells, 0)
    for number, (key, kind) in enumerate(kinds.items()):
        info += struct.pack("<HHHBB", kind, key, 4 * number, 4, number)
    return heap.finish(0x7C, heap.add(info))


class _Store:
    def __init__(self) -> None:
        self.file = bytearray(0x4600)
        self.blocks: list[bytes] = []
        self.nodes: dict[int, bytes] = {}

    def block(self, data: bytes, internal: bool = False) -> int:
        identity = 4 * (len(self.blocks) + 1) + 2 * internal
        self.blocks.append(struct.pack("<QQHH4x", identity, len(self.file), len(data), 2))
        trailer = struct.pack("<HHLQ", len(data), 0, _crc(data), identity)
        self.file += data + bytes(-(len(data) + 16) % 64) + trailer
        return identity

    def subnodes(self, nodes: dict[int, tuple[int, int]]) -> int:
        entries = b"".join(struct.pack("<3Q", node, *nodes[node]) for node in sorted(nodes))
        return self.block(struct.pack("<BBH4x", 2, 0, len(nodes)) + entries, True) if nodes else 0

    def node(self, identity: int, parent: int, data: int, subnodes: int = 0) -> None:
        self.nodes[identity] = struct.pack("<3QL4x", identity, data, subnodes, parent)

    def message(self, message: Message) -> tuple[int, int]:
        nodes = {}
        for number, (name, content) in enumerate(message.attachments.items()):
            if isinstance(content, Message):
                properties: Properties = {0x3001: name, 0x3705: 5, 0x3701: (0x200004, 1)}
                inner = self.subnodes({0x200004: self.message(content)})
            else:
                properties, inner = {0x3707: name, 0x3705: 1, 0x3701: content}, 0
            nodes[0x8005 + 32 * number] = self.block(_context(properties)), inner
        if nodes:
            nodes[0x671] = self.block(_table({node: {} for node in nodes})), 0
        if message.recipients:
            nodes[0x692] = self.block(_table(dict(enumerate(message.recipients)))), 0
        return self.block(_context({0x1A: "IPM.Note", **message.properties})), self.subnodes(nodes)

    def folder(self, identity: int, name: str, folders: list[int], messages: list[int]) -> None:
        self.node(identity, _ROOT, self.block(_context({0x3001: name, 0x3602: len(messages)})))
        for offset, rows in ((11, folders), (12, messages)):
            self.node(identity + offset, 0, self.block(_table({row: {} for row in rows})))

    def index(self, kind: int, entries: list[bytes], level: int = 0) -> bytes:
        """Gives the id and the place of the tree's top page."""
        size, tops = len(entries[0]), []
        for start in range(0, len(entries), 488 // size):
            some = entries[start : start + 488 // size]
            self.file += bytes(-len(self.file) % 512)
            place = len(self.file)
            page = b"".join(some).ljust(488, b"\0")
            page += struct.pack("<4B4x", len(some), 488 // size, size, level)
            self.file += page + struct.pack("<BBHLQ", kind, kind, 0, _crc(page), place)
            tops.append(some[0][:8] + struct.pack("<QQ", place, place))
        return tops[0][8:] if len(tops) == 1 else self.index(kind, tops, level + 1)


def pst(folders: dict[str, list[Message]]) -> bytes:
    store = _Store()
    store.node(0x21, 0, store.block(_context({0x3001: "Store"})))
    identities = [0x8002 + 32 * number for number in range(len(folders))]
    store.folder(_ROOT, "Root", identities, [])
    for identity, (name, messages) in zip(identities, folders.items(), strict=True):
        nodes = []
        for message in messages:
            nodes.append(0x200004 + 32 * len(store.nodes))
            store.node(nodes[-1], identity, *store.message(message))
        store.folder(identity, name, [], nodes)
    tops = store.index(0x81, [store.nodes[node] for node in sorted(store.nodes)])
    tops += store.index(0x80, store.blocks)
    file = store.file
    struct.pack_into("<4s4x2sHHBB", file, 0, b"!BDN", b"SM", 23, 19, 1, 1)
    struct.pack_into("<QQ16x32sB", file, 184, len(file), 0x4400, tops, 2)
    file[512] = 0x80
    struct.pack_into("<L", file, 4, _crc(bytes(file[8:479])))
    struct.pack_into("<L", file, 524, _crc(bytes(file[8:524])))
    return bytes(file)
