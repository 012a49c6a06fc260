"""Files that take more than a line to make, and ways to look at what was extracted."""

import hashlib
import struct
import zlib

import pypdfium2

from bench.documents import paged
from stook.extract import Extraction

_PADDING = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")


def words(result: Extraction) -> str:
    return " ".join(result.text.split())


def causes(result: Extraction) -> list[str]:
    return [warning.cause for warning in result.warnings]


def members(result: Extraction) -> dict[str, str]:
    return {member.path: words(member) for member in result.members}


def _rc4(key: bytes, data: bytes) -> bytes:
    state, j = list(range(256)), 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) % 256
        state[i], state[j] = state[j], state[i]
    result, i, j = bytearray(), 0, 0
    for byte in data:
        i = (i + 1) % 256
        j = (j + state[i]) % 256
        state[i], state[j] = state[j], state[i]
        result.append(byte ^ state[(state[i] + state[j]) % 256])
    return bytes(result)


def locked_pdf(text: str, user_password: bytes) -> bytes:
    """With an owner password that forbids everything, under the 40-bit standard handler."""
    user, rights, identity = (user_password + _PADDING)[:32], -64, b"sixteen-byte-id!"
    owner = _rc4(hashlib.md5((b"owner" + _PADDING)[:32]).digest()[:5], user)
    key = hashlib.md5(user + owner + struct.pack("<l", rights) + identity).digest()[:5]
    page_key = hashlib.md5(key + b"\4\0\0\0\0").digest()[:10]
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R"
        b"/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        paged.stream(_rc4(page_key, paged.text_page([text]))),
        b"<</Filter/Standard/V 1/R 2/P %d/O<%s>/U<%s>>>"
        % (rights, owner.hex().encode(), _rc4(key, _PADDING).hex().encode()),
    ]
    return paged.assemble(objects, b"/Encrypt 5 0 R/ID[(%s)(%s)]" % (identity, identity))


def _pixels(text: str) -> tuple[int, int, bytes]:
    page = pypdfium2.PdfDocument(paged.pdf("", [text]))[0]
    bitmap = page.render(scale=3, grayscale=True, crop=(0, 720, 300, 0))
    return bitmap.stride, bitmap.height, bytes(bitmap.buffer)


def picture(text: str) -> bytes:
    """A PNG of some words."""
    width, height, pixels = _pixels(text)
    rows = b"".join(b"\0" + pixels[at : at + width] for at in range(0, len(pixels), width))
    header = struct.pack(">LL5B", width, height, 8, 0, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows, 0), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">L", len(chunk) - 4) + chunk + struct.pack(">L", zlib.crc32(chunk))
        for chunk in chunks
    )


def bitmap(text: str) -> bytes:
    """A Windows bitmap of some words, without its file header."""
    width, height, pixels = _pixels(text)
    rows = [pixels[at : at + width] + bytes(-width % 4) for at in range(0, len(pixels), width)]
    greys = b"".join(bytes((grey, grey, grey, 0)) for grey in range(256))
    return struct.pack("<LllHH24x", 40, width, height, 1, 8) + greys + b"".join(reversed(rows))


def scanned_page(text: str) -> bytes:
    width, height, pixels = _pixels(text)
    image = b"BI /W %d /H %d /BPC 8 /CS /G ID %s\nEI" % (width, height, pixels)
    return b"q 295 0 0 122 0 720 cm " + image + b" Q"
