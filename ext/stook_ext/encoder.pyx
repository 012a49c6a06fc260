"""Writes term records, positions and the dictionary. The builder and the merger share it."""

cimport cython
from libc.string cimport memcpy, memset

from stook_ext.base cimport (
    hash_text, load32, load_first, multiply_high, popcount, prefetch, round_up, swap_bytes,
    text_of,
)
from stook_ext.bm25 cimport norm_for
from stook_ext.layout cimport (
    ALIAS, BITMAP_FROM, BLOCK_ENTRY, BLOCK_POSTINGS, CHUNK_DOCS, COUNT_SHIFT, FIELD_MARK,
    LONGEST_SPELT, MOST_LISTED, POSITIONS, SAMPLE_EVERY, WORD, LexiconEntry, TermRecord,
    TermSample, blocks_for, letters_of,
)
from stook_ext.vector cimport CHUNK_WORDS, simd

import os

cdef enum:
    LIST_FROM = 48  # postings; fewer are quicker to score than to list
    LONG_LIST_FROM = 512

cdef struct Spelt:
    LexiconEntry entry
    int length

ctypedef fused Narrow:
    u8
    u16


cdef inline void narrow(const u32* values, size_t count, u8* out, Narrow unit) noexcept nogil:
    cdef size_t at
    for at in range(count):
        unit = <Narrow>values[at]
        memcpy(out + at * sizeof(Narrow), &unit, sizeof(Narrow))


cdef inline int append_values(Buffer out, const u32* values, size_t count,
                              int size) except -1 nogil:
    cdef u8* at = out.extend(count * size)
    if size == 1:
        narrow(values, count, at, <u8>0)
    elif size == 2:
        narrow(values, count, at, <u16>0)
    else:
        memcpy(at, values, 4 * count)
    return 0


cdef int add_block_entry(Encoder self, size_t offset, u8 kind) except -1 nogil:
    if offset >> 32:
        raise OverflowError("one word has over 4 GB of positions in a segment")
    cdef u8* entry = self.blocks.extend(BLOCK_ENTRY)
    memcpy(entry, &offset, 4)
    entry[4] = kind
    return 0


cdef void shorten_best(Encoder self, int most) noexcept nogil:
    """Orders the best postings by impact, and drops whole impacts until `most` are left."""
    cdef BestPosting unordered[512]
    cdef u16 starts[256]
    cdef int at, size, impact = 0, kept = 0
    memset(starts, 0, sizeof(starts))
    for at in range(self.listed):
        unordered[at] = self.best[at]
        starts[self.best[at].impact] += 1
        impact = max(impact, <int>self.best[at].impact)
    while kept < self.listed and kept + starts[impact] <= most:
        size = starts[impact]
        starts[impact] = kept
        kept += size
        impact -= 1
    if kept < self.listed:
        self.unlisted_impact = impact
    for at in range(self.listed):
        impact = unordered[at].impact
        if impact > self.unlisted_impact:
            self.best[starts[impact]] = unordered[at]
            starts[impact] += 1
    self.listed = kept


cdef void note_best(Encoder self, int chunk, const u16* docs, const u8* freqs,
                    const u8* impacts, int size) noexcept nogil:
    cdef const u16* lengths = self.lengths + chunk * CHUNK_DOCS
    cdef int at, listed = self.listed
    for at in range(size):
        self.best[listed] = BestPosting(chunk, freqs[at], docs[at], lengths[docs[at]], impacts[at])
        listed += impacts[at] > self.unlisted_impact
    self.listed = listed
    if listed > 3 * MOST_LISTED:
        shorten_best(self, MOST_LISTED)


cdef int append_bitmap(Buffer out, const u16* docs, const u8* impacts, int size) except -1 nogil:
    out.align(64)
    cdef u64* bits = <u64*>out.zeros(11 * CHUNK_WORDS)
    cdef u16* ranks = <u16*>(bits + CHUNK_WORDS)
    cdef u8* bounds = <u8*>(ranks + CHUNK_WORDS)
    cdef u64 word = 0, same
    cdef int at, index, previous = 0, rank = 0
    cdef u32 bound = 0
    for at in range(size):
        index = docs[at] >> 6
        same = -<u64>(index == previous)
        word = word & same | <u64>1 << (docs[at] & 63)
        bound = max(<u32>(bound & same), <u32>impacts[at])
        bits[index], bounds[index], previous = word, bound, index
    for index in range(CHUNK_WORDS):
        ranks[index] = rank
        rank += popcount(bits[index])
    return 0


cdef TermRecord* add_record(Encoder self, Text key, size_t size) except NULL nogil:
    cdef u64 offset = self.terms_drained + self.terms.size
    cdef TermRecord* record = <TermRecord*>self.terms.zeros(round_up(size, 4))
    record.size, record.key_size = round_up(size, 4), key.size
    memcpy(record + 1, key.data, key.size)
    if self.hashes.size // 16 % SAMPLE_EVERY == 0:
        (<TermSample*>self.samples.extend(sizeof(TermSample)))[0] = TermSample(
            swap_bytes(load_first(key.data, key.size)), offset)
    cdef u64* pair = <u64*>self.hashes.extend(16)
    pair[0], pair[1] = hash_text(key, self.seed), offset
    cdef Spelt spelt
    if key.size > 1 and key.data[0] == WORD and key.data[1] != FIELD_MARK and offset >> 34 == 0:
        spelt.entry = LexiconEntry(
            letters_of(text_of(key.data + 1, key.size - 1), &spelt.length), offset // 4)
        if spelt.length <= LONGEST_SPELT:
            self.lexicon.append(&spelt, sizeof(Spelt))
    return record


cdef dict lexicon_sections(Buffer words):
    """The words by length, and within a length still in key order."""
    cdef const Spelt* spelt = <const Spelt*>words.data
    cdef size_t at, count = words.size // sizeof(Spelt)
    cdef Buffer entries = Buffer(), ends = Buffer()
    cdef LexiconEntry* out = <LexiconEntry*>entries.extend(count * sizeof(LexiconEntry))
    cdef u32* cursors = <u32*>ends.zeros(4 * (LONGEST_SPELT + 2))
    for at in range(count):
        cursors[spelt[at].length + 1] += 1
    for at in range(<size_t>LONGEST_SPELT + 1):
        cursors[at + 1] += cursors[at]
    for at in range(count):
        out[cursors[spelt[at].length]] = spelt[at].entry
        cursors[spelt[at].length] += 1
    return {"lexicon": entries, "lexicon_ends": ends}


@cython.final
cdef class Encoder:
    def __cinit__(self):
        self.terms, self.positions, self.hashes = Buffer(), Buffer(), Buffer()
        self.samples, self.body, self.blocks, self.impacts = Buffer(), Buffer(), Buffer(), Buffer()
        self.lexicon = Buffer()
        self.seed = int.from_bytes(os.urandom(8))

    def drained(self):
        self.terms_drained += self.terms.size
        self.positions_drained += self.positions.size
        self.terms.size = self.positions.size = 0

    def dictionary(self):
        cdef size_t term, at, terms = self.hashes.size // 16, size = terms + terms // 2 + 1
        cdef Buffer table = Buffer()
        cdef u64* slots = <u64*>table.zeros(8 * size)
        cdef const u64* pairs = <const u64*>self.hashes.data
        with nogil:
            for term in range(terms):
                prefetch(slots + multiply_high(pairs[2 * min(term + 16, terms - 1)], size))
                at = multiply_high(pairs[2 * term], size)
                while slots[at]:
                    at = at + 1 if at + 1 < size else 0
                slots[at] = pairs[2 * term] << 40 | (pairs[2 * term + 1] + 1)
        return {"slots": table, "samples": self.samples, **lexicon_sections(self.lexicon)}

    cdef void start(self, const u16* lengths, double mean_length) noexcept nogil:
        self.lengths, self.norm = lengths, norm_for(mean_length)
        self.terms.size = self.positions.size = self.hashes.size = self.samples.size = 0
        self.lexicon.size = self.terms_drained = self.positions_drained = 0

    cdef void begin(self, u8 flags) noexcept nogil:
        self.flags = flags
        self.documents = self.occurrences = self.containers = self.listed = self.unlisted_impact = 0
        self.body.size = self.blocks.size = 0
        self.has_bitmap = False
        self.positions_start = self.positions.size

    cdef Py_ssize_t add_block(self, const u8* freqs, const u32* counts, int size,
                              const u32* positions) except -1 nogil:
        cdef u32 differs = 0, any_count = 0, highest = 0
        cdef size_t at, total = 0
        for at in range(<size_t>size):
            total += counts[at]
            differs |= counts[at] ^ freqs[at]
            any_count |= counts[at]
        for at in range(total):
            highest = max(highest, positions[at])
        # All ones is kept free: vector additions saturate to it.
        cdef int position_size = 1 if highest < 0xFF else 2 if highest < 0xFFFF else 4
        cdef int count_size = 0 if not differs else 1 if any_count <= 0xFF else 4
        add_block_entry(self, self.positions.size - self.positions_start,
                        position_size | count_size << COUNT_SHIFT)
        if count_size:
            append_values(self.positions, counts, size, count_size)
        append_values(self.positions, positions, total, position_size)
        return total

    cdef int copy_blocks(self, const Container* container, const u8* positions,
                         size_t end) except -1 nogil:
        cdef size_t start = load32(container.blocks)
        cdef size_t base = self.positions.size - self.positions_start
        cdef const u8* entry
        cdef int block
        for block in range(blocks_for(container.size)):
            entry = container.blocks + block * BLOCK_ENTRY
            add_block_entry(self, base + load32(entry) - start, entry[4])
        return self.positions.append(positions + start, end - start)

    cdef int add_container(self, int chunk, const u16* docs, const u8* freqs,
                           int size) except -1 nogil:
        cdef u8* impacts = self.impacts.room(size)
        cdef u8 bounds[2048]  # blocks in a chunk
        cdef u8 bound, highest = 0
        cdef int block, at, start, end, blocks = blocks_for(size)
        simd.impacts(docs, freqs, size, self.lengths + chunk * CHUNK_DOCS,
                     self.norm.base, self.norm.slope, impacts)
        memset(impacts + size, 0, BLOCK_POSTINGS)
        for block in range(blocks):
            start = block * BLOCK_POSTINGS
            end = min(start + BLOCK_POSTINGS, size)
            bound = 0
            for at in range(BLOCK_POSTINGS):
                bound = max(bound, impacts[start + at])
            bounds[block] = bound
            highest = max(highest, bound)
            if bound > self.unlisted_impact and self.flags & POSITIONS:  # keywords are not scored
                note_best(self, chunk, docs + start, freqs + start, impacts + start, end - start)

        cdef size_t offset
        if size >= BITMAP_FROM:
            append_bitmap(self.body, docs, impacts, size)
            offset = self.body.size - 11 * CHUNK_WORDS
            self.has_bitmap = True
        else:
            self.body.align(2)
            offset = self.body.size
            self.body.append(docs, 2 * size)
            self.body.append(bounds, blocks)
        self.body.append(freqs, size)
        self.body.append(self.blocks.data, self.blocks.size)
        self.blocks.size = 0
        self.directory[self.containers] = DirectoryEntry(chunk, highest, size - 1, offset)
        self.containers += 1
        self.documents += size
        cdef u32 occurrences = 0
        for at in range(size):
            occurrences += freqs[at]
        self.occurrences += occurrences
        return 0

    cdef int end(self, Text key) except -1 nogil:
        if self.documents == 0:
            return False
        if self.documents < LIST_FROM or not self.flags & POSITIONS:
            self.listed = 0
        else:
            shorten_best(
                self, MOST_LISTED if self.documents >= LONG_LIST_FROM else MOST_LISTED // 2)
            self.best[self.listed] = BestPosting(0, 0, 0, 0, self.unlisted_impact)

        cdef size_t directory_at = sizeof(TermRecord) + round_up(key.size, 4)
        cdef size_t best_at = directory_at + self.containers * sizeof(DirectoryEntry)
        cdef size_t best_size = (self.listed + 1) * sizeof(BestPosting) if self.listed else 0
        cdef size_t body_at = best_at + best_size
        if self.has_bitmap:
            body_at += -(self.terms_drained + self.terms.size + body_at) & 63
        cdef int at
        for at in range(self.containers):
            self.directory[at].offset += body_at

        cdef TermRecord* record = add_record(self, key, body_at + self.body.size)
        cdef u64 positions_at = self.positions_drained + self.positions_start
        record.documents, record.occurrences = self.documents, self.occurrences
        record.flags = self.flags
        record.last_container, record.listed = self.containers - 1, self.listed
        record.positions_size = self.positions.size - self.positions_start
        record.positions_low, record.positions_high = <u32>positions_at, positions_at >> 32
        memcpy(<u8*>record + directory_at, self.directory, best_at - directory_at)
        memcpy(<u8*>record + best_at, self.best, best_size)
        memcpy(<u8*>record + body_at, self.body.data, self.body.size)
        return True

    cdef int add_alias(self, Text key, Text word) except -1 nogil:
        cdef TermRecord* record = add_record(self, key, sizeof(TermRecord) + key.size + word.size)
        record.flags, record.documents = ALIAS, word.size
        memcpy(<u8*>(record + 1) + key.size, word.data, word.size)
        return 0
