"""A segment's term dictionary and columns, read in place."""

cimport cython

from stook_ext.base cimport (
    compare_text, hash_text, i64, load_first, multiply_high, swap_bytes, text_of,
)
from stook_ext.bm25 cimport mean_of
from stook_ext.containers cimport list_docs
from stook_ext.layout cimport (
    ALIAS, KEYWORD, MOST_CHUNKS, Container, DirectoryEntry, alias_of, directory_end, directory_of,
    key_of, open_container, positions_offset,
)
from stook_ext.memory cimport Buffer

MOST_DOCUMENTS = MOST_CHUNKS * CHUNK_DOCS


@cython.final
cdef class SegmentReader:
    def __cinit__(self, Mapping file not None, dict sections not None, u32 documents,
                  i64 total_length, u64 seed, stem):
        self.file, self.stem, self.plain, self.seed = file, stem, stem is None, seed
        self.documents, self.chunks = documents, (documents + CHUNK_DOCS - 1) // CHUNK_DOCS
        self.mean_length = mean_of(total_length, documents)
        self.terms = file.data + <size_t>sections["terms"][0]
        self.terms_end = self.terms + <size_t>sections["terms"][1]
        self.positions = file.data + <size_t>sections["positions"][0]
        self.slots = <const u64*>(file.data + <size_t>sections["slots"][0])
        self.slot_count = sections["slots"][1] // 8
        self.samples = <const TermSample*>(file.data + <size_t>sections["samples"][0])
        self.sample_count = sections["samples"][1] // sizeof(TermSample)
        self.lengths = <const u16*>(file.data + <size_t>sections["lengths"][0])
        self.body_ends = <const u32*>(file.data + <size_t>sections["body_ends"][0])
        self.tie_keys = <const TieKey*>(file.data + <size_t>sections["tie_keys"][0])
        self.tie_order = <const u32*>(file.data + <size_t>sections["tie_order"][0])

    def has_keywords(self):
        cdef u8 first[8]
        first[0] = KEYWORD
        return self.first_from(text_of(first, 1)) != NULL

    def with_keyword(self, bytes keyword not None):
        cdef Buffer buffer = Buffer()
        buffer.extend(1)[0] = KEYWORD
        buffer.append(<const char*>keyword, len(keyword))
        cdef const TermRecord* record = self.find(text_of(buffer.data, buffer.size))
        cdef list found = []
        if record == NULL:
            return found
        cdef const DirectoryEntry* entry = directory_of(record)
        cdef Container container
        cdef const u16* docs
        while entry < directory_end(record):
            open_container(record, entry, &container)
            docs = list_docs(&container, <u16*>buffer.room(2 * container.size + 128))
            found += [entry.chunk * CHUNK_DOCS + docs[rank] for rank in range(container.size)]
            entry += 1
        return found

    cdef const TermRecord* record_at(self, const u8* at) except? NULL nogil:
        if at == self.terms_end:
            return NULL
        self.file.verify(at, sizeof(TermRecord))
        self.file.verify(at, (<const TermRecord*>at).size)
        return <const TermRecord*>at

    cdef const TermRecord* find(self, Text key) except? NULL nogil:
        cdef u64 slot, hashed = hash_text(key, self.seed)
        cdef size_t at = multiply_high(hashed, self.slot_count)
        cdef const TermRecord* record
        while True:
            self.file.verify(self.slots + at, 8)
            slot = self.slots[at]
            if slot == 0:
                return NULL
            slot ^= hashed << 40
            if slot >> 40 == 0:
                record = self.record_at(self.terms + slot - 1)
                if compare_text(key_of(record), key) == 0:
                    return self.find(alias_of(record)) if record.flags & ALIAS else record
            at = at + 1 if at + 1 < self.slot_count else 0

    cdef const TermRecord* first_from(self, Text key) except? NULL nogil:
        cdef u64 head = swap_bytes(load_first(key.data, key.size))
        cdef size_t middle, low = 0, high = self.sample_count
        cdef const TermSample* sample
        # Samples before `low` are below the key; those from `high` are not.
        while low < high:
            middle = (low + high) // 2
            sample = self.samples + middle
            self.file.verify(sample, sizeof(TermSample))
            if sample.head < head or (sample.head == head and key.size > 8 and compare_text(
                    key_of(self.record_at(self.terms + sample.offset)), key) < 0):
                low = middle + 1
            else:
                high = middle
        cdef const TermRecord* record = self.record_at(
            self.terms + (self.samples[low - 1].offset if low else 0))
        while record != NULL and compare_text(key_of(record), key) < 0:
            record = self.after(record)
        return record

    cdef const u8* positions_of(self, const TermRecord* record) except NULL nogil:
        self.file.verify(self.positions + positions_offset(record), record.positions_size)
        return self.positions + positions_offset(record)
