"""Finds where words start and end. Canonically equivalent texts split alike."""

cimport cython
from libc.string cimport memset

from stook_ext.base cimport below, has_bit, lowest_bit, popcount, set_bit, u8, u64
from stook_ext.memory cimport append_text
from stook_ext.vector cimport simd

from unicodedata import category

cdef enum:
    SEPARATOR
    LETTER  # or digit
    SOLO  # a word by itself
    MARK  # belongs to the character before it

# Scripts written without spaces: Thai, Hangul, kana, Bopomofo and Han.
_SOLO = (
    (0x0E00, 0x0E4F), (0x1100, 0x115F), (0x3005, 0x3007), (0x3021, 0x31FF), (0x3400, 0x9FFF),
    (0xA960, 0xA97F), (0xAC00, 0xD7A3), (0xF900, 0xFAFF), (0xFF66, 0xFFDC), (0x1AFF0, 0x1B2FF),
    (0x20000, 0x3FFFF),
)
# Hangul vowels and finals, half-width voicing marks, and invisible joiners and hyphens.
_ATTACHED = (
    (0x00AD, 0x00AD), (0x1160, 0x11FF), (0x200C, 0x200D), (0x2060, 0x2060), (0xD7B0, 0xD7FF),
    (0xFF9E, 0xFF9F),
)

# Filled a page of 256 at a time, when first met, to keep start-up short.
cdef u8 classes[2][0x110000]
cdef u8 page_known[0x1100]


cdef int learn_page(u32 page) except -1 with gil:
    cdef u32 point, first = page << 8
    cdef u8 kind
    solo = [(low, high) for low, high in _SOLO if low < first + 256 and high >= first]
    attached = [(low, high) for low, high in _ATTACHED if low < first + 256 and high >= first]
    for point in range(first, first + 256):
        major = category(chr(point))[0]
        kind = LETTER if major in "LN" else MARK if major == "M" else SEPARATOR
        classes[True][point] = kind
        if kind == LETTER and any([low <= point <= high for low, high in solo]):
            kind = SOLO
        if any([low <= point <= high for low, high in attached]):
            kind = MARK
        classes[False][point] = kind
    page_known[page] = True
    return 0


cdef inline int character_size(u8 lead) noexcept nogil:
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


cdef inline int class_at(const u8* at, bint plain) except -1 nogil:
    cdef int index, size = character_size(at[0])
    cdef u32 point = at[0] if size == 1 else at[0] & (0x7F >> size)
    for index in range(1, size):
        point = point << 6 | at[index] & 0x3F
    if not page_known[point >> 8]:
        learn_page(point >> 8)
    return classes[plain][point]


cdef struct Marks:
    u64* inside  # bytes that belong to a word
    u64* breaks  # bytes that start a new word even if the byte before is in one
    size_t sealed  # where the last "++" or "#" ended


cdef int mark_suffix(Text text, size_t at, Marks* marks) except -1 nogil:
    """Joins "++" to the word before it, and "#" to a lone letter: C++, C#."""
    cdef size_t index, end = at + 1
    if at == 0 or not has_bit(marks.inside, at - 1) or has_bit(marks.breaks, at):
        return 0
    if text.data[at] == b"+":
        if end == text.size or text.data[end] != b"+" or text.data[at - 1] == b"+":
            return 0
        end += 1
    elif (
        not b"a" <= text.data[at - 1] | 32 <= b"z"
        or (at > 1 and has_bit(marks.inside, at - 2) and not has_bit(marks.breaks, at - 1))
        or (end < text.size and class_at(text.data + end, False) == LETTER)
    ):
        return 0
    for index in range(at, end):
        set_bit(marks.inside, index)
    set_bit(marks.breaks, end)
    marks.sealed = end
    return 0


cdef inline int mark_character(Text text, size_t at, bint plain, Marks* marks) except -1 nogil:
    cdef int kind = class_at(text.data + at, plain)
    cdef size_t index, end = at + character_size(text.data[at])
    if kind == SEPARATOR:
        return 0
    if kind == SOLO:
        set_bit(marks.breaks, at)
        set_bit(marks.breaks, end)
    elif kind == MARK:
        if at == marks.sealed or not has_bit(marks.inside, at - 1):
            return 0
        if has_bit(marks.breaks, at):
            marks.breaks[at >> 6] ^= <u64>1 << (at & 63)
            set_bit(marks.breaks, end)
    for index in range(at, end):
        set_bit(marks.inside, index)
    return 0


cdef inline size_t list_offsets(u64 bits, u32 base, u32* out) noexcept nogil:
    # Twelve at a time whether or not there are so many: a loop's end is hard to predict.
    cdef size_t count = popcount(bits)
    cdef int index
    while bits:
        for index in range(12):
            out[index] = base + lowest_bit(bits | <u64>1 << 63)
            bits &= bits - 1
        out += 12
    return count


@cython.final
cdef class Tokenizer:
    def __cinit__(self):
        self.bitmaps = Buffer()
        self.edges = Buffer()

    cdef Py_ssize_t split(self, Text text, bint plain) except -1 nogil:
        cdef size_t block, at, blocks = text.size // 64 + 1
        cdef u64* other = <u64*>self.bitmaps.room(3 * 8 * blocks)
        cdef Marks marks = Marks(other + blocks, other + 2 * blocks, 0)
        cdef u64 bits
        simd.classify(text.data, blocks, marks.inside, other)
        marks.inside[blocks - 1] &= below(text.size & 63)
        other[blocks - 1] &= below(text.size & 63)
        memset(marks.breaks, 0, 8 * blocks)
        for block in range(blocks):
            bits = other[block]
            while bits:
                at = 64 * block + lowest_bit(bits)
                bits &= bits - 1
                if text.data[at] >= 0x80:
                    mark_character(text, at, plain, &marks)
                elif not plain:
                    mark_suffix(text, at, &marks)

        # A word takes at least two bytes, with its separator.
        cdef size_t started = 0, ended = 0, most = text.size // 2 + 80
        cdef u64 before, carry = 0
        self.text = text
        self.starts = <u32*>self.edges.room(2 * 4 * most)
        self.ends = self.starts + most
        for block in range(blocks):
            bits = marks.inside[block]
            before = bits << 1 | carry
            carry = bits >> 63
            started += list_offsets(
                bits & (~before | marks.breaks[block]), 64 * block, self.starts + started)
            ended += list_offsets(
                before & (~bits | marks.breaks[block]), 64 * block, self.ends + ended)
        return started


def split(str text not None, bint plain=False):
    cdef Tokenizer tokenizer = Tokenizer()
    cdef Buffer encoded = Buffer()
    append_text(encoded, text)
    cdef size_t at, count = tokenizer.split(text_of(encoded.data, encoded.size), plain)
    return [(<const char*>encoded.data)[tokenizer.starts[at]:tokenizer.ends[at]].decode()
            for at in range(count)]
