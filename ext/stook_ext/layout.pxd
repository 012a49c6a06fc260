# How terms and postings lie in a segment. docs/file-format.md describes the same in words.

from stook_ext.base cimport Text, i64, round_up, text_of, u8, u16, u32, u64
from stook_ext.vector cimport CHUNK_WORDS

cdef enum:
    CHUNK_DOCS = 65536
    MOST_CHUNKS = 256
    BITMAP_FROM = 2048  # postings in a container
    BLOCK_POSTINGS = 32
    BLOCK_ENTRY = 5  # bytes: a position block's offset and its kind
    MOST_LISTED = 64
    SAMPLE_EVERY = 16  # terms
    LONGEST_SPELT = 32  # characters of a word in the lexicon

# The first byte of a key. Words sort before the stems that refer to them.
cdef enum:
    WORD = 1
    STEM = 2
    KEYWORD = 3
    # Stands on both sides of a field's name, before one of its words. No UTF-8 has this byte.
    FIELD_MARK = 0xFE

# A record's flags.
cdef enum:
    POSITIONS = 1
    DERIVED = 2  # made for one query; its positions follow it
    ALIAS = 4  # a stem with one word, whose key follows its own; `documents` is that key's size

# A position block's kind: the size of a position in the low bits, and of a count in the high.
# A count size of 0 says that the postings' frequencies are their counts.
cdef enum:
    COUNT_SHIFT = 4


cdef struct TermRecord:
    u32 size
    u32 documents
    u32 occurrences  # the sum of its frequencies
    u32 key_size
    u32 positions_size
    u32 positions_low
    u8 positions_high
    u8 flags
    u8 last_container
    u8 listed
    # Then the key; at a multiple of four, the directory; the best postings; the containers.


cdef struct DirectoryEntry:
    u8 chunk
    u8 impact
    u16 last_rank
    u32 offset  # from the start of the record


cdef struct BestPosting:
    u8 chunk
    u8 freq
    u16 doc
    u16 length
    u16 impact  # of this posting; in the entry after the last, of the best one not listed


cdef struct TermSample:
    u64 head  # the key's first eight bytes, as a big-endian number
    u64 offset


cdef struct LexiconEntry:
    u32 letters  # as `letters_of` gives them
    u32 offset  # of the record, over four


cdef struct TieKey:
    i64 modified
    u64 address_hash


cdef struct Container:
    int size  # 0 where the term is not in the chunk
    u8 impact
    const u16* docs  # NULL for a bitmap
    const u64* bits  # NULL for an array
    const u16* ranks  # postings before each word of a bitmap
    const u8* bounds  # best impact in each block of an array, or in each word of a bitmap
    const u8* freqs
    const u8* blocks


cdef inline Text key_of(const TermRecord* record) noexcept nogil:
    return text_of(record + 1, record.key_size)


cdef inline Text alias_of(const TermRecord* record) noexcept nogil:
    return text_of(<const u8*>(record + 1) + record.key_size, record.documents)


cdef inline const DirectoryEntry* directory_of(const TermRecord* record) noexcept nogil:
    return <const DirectoryEntry*>(<const u8*>(record + 1) + round_up(record.key_size, 4))


cdef inline const DirectoryEntry* directory_end(const TermRecord* record) noexcept nogil:
    return directory_of(record) + record.last_container + 1


cdef inline const BestPosting* best_of(const TermRecord* record) noexcept nogil:
    return <const BestPosting*>directory_end(record)


cdef inline u64 positions_offset(const TermRecord* record) noexcept nogil:
    return <u64>record.positions_high << 32 | record.positions_low


cdef inline u32 letters_of(Text word, int* length) noexcept nogil:
    """A bit for each character, by its last byte. One edit adds or removes at most one."""
    cdef size_t at
    cdef u32 bits = 0
    cdef bint last
    length[0] = 0
    for at in range(word.size):
        last = at + 1 == word.size or word.data[at + 1] & 0xC0 != 0x80
        bits |= <u32>last << (word.data[at] & 31)
        length[0] += last
    return bits


cdef inline int blocks_for(int postings) noexcept nogil:
    return (postings + BLOCK_POSTINGS - 1) // BLOCK_POSTINGS


cdef inline void open_container(const TermRecord* record, const DirectoryEntry* entry,
                                Container* out) noexcept nogil:
    cdef const u8* at = <const u8*>record + entry.offset
    out.size, out.impact = entry.last_rank + 1, entry.impact
    if out.size >= BITMAP_FROM:
        out.docs, out.bits = NULL, <const u64*>at
        out.ranks = <const u16*>(at + 8 * CHUNK_WORDS)
        out.bounds = at + 10 * CHUNK_WORDS
        out.freqs = out.bounds + CHUNK_WORDS
    else:
        out.docs, out.bits = <const u16*>at, NULL
        out.bounds = at + 2 * out.size
        out.freqs = out.bounds + blocks_for(out.size)
    out.blocks = out.freqs + out.size
