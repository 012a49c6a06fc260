"""Turns up to one chunk of documents into postings: number the words, then sort by counting."""

cimport cython

from stook_ext.base cimport Text, i64, prefetch, text_of, u8, u16, u32, u64
from stook_ext.batch cimport BODY, FIELDS, Batch
from stook_ext.bm25 cimport FIELD_GAP, HEADING_WEIGHT, MOST_FREQ, MOST_LENGTH, mean_of
from stook_ext.encoder cimport Encoder
from stook_ext.interner cimport Interner
from stook_ext.layout cimport ALIAS, BLOCK_POSTINGS, CHUNK_DOCS, POSITIONS
from stook_ext.memory cimport Buffer
from stook_ext.tokenizer cimport Tokenizer
from stook_ext.vocabulary cimport KEYWORD_MARK, Extra, Meaning, TermFacts, Vocabulary

MOST_DOCUMENTS = CHUNK_DOCS

cdef u32 NO_POSITION = 0xFFFFFFFF

# What a word and a distinct surface will come to cost, in bytes, by the time they are written.
cdef size_t WORD_COST = 16
cdef size_t STEMMED_WORD_COST = 26
cdef size_t SURFACE_COST = 200


cdef struct Occurrence:
    u32 position
    u16 weight
    u16 doc


@cython.final
cdef class Inverter:
    cdef Tokenizer tokenizer
    cdef Interner surfaces
    cdef Vocabulary vocabulary
    cdef Buffer words  # the surface of every word, in order
    cdef Buffer field_sizes  # words in each field of each document, then its keywords
    cdef Buffer occurrences
    cdef Buffer scratch
    cdef readonly Encoder encoder
    cdef readonly Buffer lengths
    cdef readonly Buffer body_ends
    cdef readonly i64 total_length
    cdef size_t documents

    def __cinit__(self):
        self.tokenizer, self.surfaces = Tokenizer(), Interner()
        self.vocabulary, self.encoder = Vocabulary(), Encoder()
        self.words, self.field_sizes, self.occurrences = Buffer(), Buffer(), Buffer()
        self.scratch, self.lengths, self.body_ends = Buffer(), Buffer(), Buffer()

    def invert(self, Batch batch not None, size_t start, size_t memory, stem):
        cdef bint plain = stem is None
        cdef const u32* occurrences
        with nogil:
            self.read(batch, start, memory, plain)
            occurrences = self.count_surfaces()
        self.vocabulary.learn(self.surfaces, occurrences, stem)
        self.scratch.size = 0
        cdef u32* order = <u32*>self.scratch.room(8 * self.vocabulary.keys.count)
        cdef u32* cursors = order + self.vocabulary.keys.count
        self.vocabulary.sort(order)
        with nogil:
            self.make_room(order, cursors)
            self.scatter(cursors)
            self.encode(order)
        return start + self.documents

    cdef int read(self, Batch batch, size_t doc, size_t memory, bint plain) except -1 nogil:
        cdef size_t word_cost = WORD_COST if plain else STEMMED_WORD_COST
        self.surfaces.clear()
        self.words.size = self.field_sizes.size = self.lengths.size = self.body_ends.size = 0
        self.documents = self.total_length = 0
        while doc < batch.count and self.documents < CHUNK_DOCS:
            self.read_document(batch, doc, plain)
            self.documents += 1
            doc += 1
            if (self.words.size // 4 * word_cost + self.surfaces.count * SURFACE_COST
                    + 3 * self.surfaces.pool.size > memory):
                break
        return 0

    cdef int read_document(self, Batch batch, size_t doc, bint plain) except -1 nogil:
        cdef u32* sizes = <u32*>self.field_sizes.extend(4 * (FIELDS + 1))
        cdef size_t count, length = 0
        cdef Text text
        cdef int field
        for field in range(FIELDS):
            text = batch.field(doc, field)
            count = self.tokenizer.split(text, plain) if text.size else 0
            self.surfaces.add_words(text, self.tokenizer.starts, self.tokenizer.ends, count,
                                    <u32*>self.words.extend(4 * count))
            sizes[field] = count
            length += count * (1 if field == BODY else HEADING_WEIGHT)
        text = batch.keyword(doc)
        sizes[<int>FIELDS] = text.size > 0
        if text.size:
            self.scratch.size = 0
            self.scratch.extend(1)[0] = KEYWORD_MARK
            self.scratch.append(text.data, text.size)
            count = self.surfaces.add(text_of(self.scratch.data, self.scratch.size))
            (<u32*>self.words.extend(4))[0] = count
        length = min(length, <size_t>MOST_LENGTH)
        (<u16*>self.lengths.extend(2))[0] = length
        (<u32*>self.body_ends.extend(4))[0] = sizes[<int>BODY]
        self.total_length += length
        return 0

    cdef const u32* count_surfaces(self) except NULL nogil:
        self.scratch.size = 0
        cdef u32* counts = <u32*>self.scratch.zeros(4 * self.surfaces.count)
        cdef const u32* words = <const u32*>self.words.data
        cdef size_t at
        for at in range(self.words.size // 4):
            counts[words[at]] += 1
        return counts

    cdef int make_room(self, const u32* order, u32* cursors) except -1 nogil:
        cdef size_t at, total = 0
        for at in range(self.vocabulary.keys.count):
            cursors[order[at]] = total
            total += self.vocabulary.facts_of(order[at]).occurrences
        self.occurrences.room(total * sizeof(Occurrence))
        return 0

    cdef void scatter(self, u32* cursors) noexcept nogil:
        cdef Occurrence* out = <Occurrence*>self.occurrences.data
        cdef const Meaning* meanings = <const Meaning*>self.vocabulary.meanings.data
        cdef const Extra* extras = <const Extra*>self.vocabulary.extras.data
        cdef const u32* word = <const u32*>self.words.data
        cdef const u32* size = <const u32*>self.field_sizes.data
        cdef const Extra* extra
        cdef Occurrence here
        cdef Meaning meaning
        cdef size_t doc, at
        cdef u32 cursor
        cdef int field
        for doc in range(self.documents):
            here = Occurrence(0, 1, doc)
            for field in range(FIELDS + 1):
                for at in range(size[0]):
                    meaning = meanings[word[at]]
                    cursor = cursors[meaning.term]
                    cursors[meaning.term] = cursor + 1
                    out[cursor] = here
                    prefetch(out + cursor + 8)
                    extra = extras + meaning.extras
                    while meaning.extras:
                        cursor = cursors[extra.term]
                        cursors[extra.term] = cursor + 1
                        out[cursor] = here
                        if not extra.positional:
                            out[cursor].position = NO_POSITION
                        if extra.last:
                            break
                        extra += 1
                    here.position += 1
                word += size[0]
                size += 1
                here.position += FIELD_GAP
                here.weight = HEADING_WEIGHT

    cdef int encode(self, const u32* order) except -1 nogil:
        cdef Occurrence* occurrences = <Occurrence*>self.occurrences.data
        cdef const TermFacts* facts
        cdef size_t at
        cdef Text key
        self.encoder.start(<const u16*>self.lengths.data,
                           mean_of(self.total_length, self.documents))
        self.words.size = 0  # no longer needed, so it serves as scratch space
        cdef u8* scratch = self.words.room(7 * CHUNK_DOCS)
        for at in range(self.vocabulary.keys.count):
            key, facts = self.vocabulary.keys.text(order[at]), self.vocabulary.facts_of(order[at])
            if facts.flags & ALIAS:
                self.encoder.add_alias(key, self.vocabulary.keys.text(facts.partner - 1))
            elif facts.occurrences:
                self.encoder.begin(facts.flags)
                encode_postings(self.encoder, occurrences, facts.occurrences, scratch)
                self.encoder.end(key)
                occurrences += facts.occurrences
        return 0


cdef int encode_postings(Encoder encoder, Occurrence* occurrences, size_t total,
                         u8* scratch) except -1 nogil:
    cdef u32* counts = <u32*>scratch
    cdef u16* docs = <u16*>(counts + CHUNK_DOCS)
    cdef u8* freqs = <u8*>(docs + CHUNK_DOCS)
    # Positions are half the size of what has been read, so they can overwrite it.
    cdef u32* positions = <u32*>occurrences
    cdef Occurrence here
    cdef size_t at, placed = 0
    cdef Py_ssize_t last = -1
    cdef u32 same, positional, previous = CHUNK_DOCS, freq = 0, count = 0
    for at in range(total):
        here = occurrences[at]
        same = -<u32>(here.doc == previous)
        positional = here.position != NO_POSITION
        last += here.doc != previous
        freq = (freq & same) + here.weight
        count = (count & same) + positional
        docs[last], freqs[last], counts[last] = here.doc, min(freq, <u32>MOST_FREQ), count
        positions[placed] = here.position
        placed += positional
        previous = here.doc
    cdef int start = 0, size = last + 1
    while encoder.flags & POSITIONS and start < size:
        positions += encoder.add_block(
            freqs + start, counts + start, min(size - start, <int>BLOCK_POSTINGS), positions)
        start += BLOCK_POSTINGS
    return encoder.add_container(0, docs, freqs, size)
