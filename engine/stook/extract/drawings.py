"""Alt text and WordArt in the drawing records (MS-ODRAW) that the old Office formats share."""

import re
import struct

_PROPERTY_TABLE = re.compile(rb"\x0b\xf0")
_TEXTS = (0x00C0, 0x0381)  # WordArt, and a shape's description


def labels(data: bytes) -> str:
    """Tables are found by their type, and believed if their sizes add up exactly."""
    found = []
    for match in _PROPERTY_TABLE.finditer(data, 2):
        start = match.end() + 4
        if start > len(data):
            break
        header, _, size = struct.unpack_from("<HHL", data, start - 8)
        at = start + 6 * (header >> 4)
        if header & 0xF != 3 or header >> 4 > 200 or not at <= start + size <= len(data):
            continue
        texts = []
        for key, length in struct.iter_unpack("<HL", data[start:at]):
            if key & 0x8000:  # its value follows the table
                if key & 0x3FFF in _TEXTS and at + length <= start + size:
                    texts.append(data[at : at + length])
                at += length
        if at == start + size:
            found += [text.decode("utf-16-le", "replace").partition("\0")[0] for text in texts]
    return shown(found)


def shown(texts: list[str]) -> str:
    """Each once, but for those that PowerPoint made from a master's prompt."""
    return "\n".join(text for text in dict.fromkeys(texts) if text and "Click to edit" not in text)
