"""Finds a query's terms in the segments: a word as written, or with every word of its stem."""

from libc.string cimport memcpy, memset

from stook_ext.base cimport Text, compare_text, text_of, u8, u16
from stook_ext.containers cimport list_docs
from stook_ext.encoder cimport Encoder
from stook_ext.folding cimport append_stem_key
from stook_ext.layout cimport CHUNK_DOCS, IRREGULAR, Container, TermRecord
from stook_ext.memory cimport Buffer
from stook_ext.plan cimport Term, container_in, point_at
from stook_ext.terms cimport SegmentReader


cdef int look_up_terms(Planner planner, View view) except -1:
    cdef Term* term = planner.terms
    cdef SegmentReader reader
    cdef Text stem_key = text_of(NULL, 0), spelling
    cdef bint regular = True
    cdef int part
    while term != NULL:
        term.records = <const TermRecord**>planner.arena.take(view.count * sizeof(void*))
        stemmer = None
        for part in range(view.count):
            reader = <SegmentReader>view.parts[part].reader
            term.records[part] = reader.find(term.key)
            if term.form.data == NULL or reader.plain:
                continue
            if reader.stem is not stemmer:
                stemmer = reader.stem
                append_stem_key(planner.scratch, term.form, stemmer)
                stem_key = planner.keep(planner.scratch)
                spelling = text_of(term.key.data + 1, term.key.size - 1)
                regular = compare_text(spelling, term.form) == 0
                if not regular:
                    append_stem_key(planner.scratch, spelling, stemmer)
                    regular = compare_text(planner.keep(planner.scratch), stem_key) == 0
            term.records[part] = with_stem(
                planner, reader, term.records[part], reader.find(stem_key), regular)
        term = term.next
    return 0


cdef const TermRecord* with_stem(Planner planner, SegmentReader reader, const TermRecord* word,
                                 const TermRecord* stem, bint regular) except? NULL:
    if stem == NULL or word == stem:
        return word
    # Unless accents change the stem, the stem's postings include the word's.
    if word == NULL or (regular and not word.flags & IRREGULAR):
        return stem
    cdef Encoder encoder = Encoder()
    cdef Buffer scratch = Buffer()
    cdef u8* room = scratch.room(4 * CHUNK_DOCS)
    with nogil:
        write_union(encoder, reader, word, stem, room)
    # Bitmaps keep their alignment, since the arena starts large blocks on a cache line.
    return <const TermRecord*>memcpy(
        planner.arena.take(encoder.terms.size), encoder.terms.data, encoder.terms.size)


cdef int write_union(Encoder encoder, SegmentReader reader, const TermRecord* word,
                     const TermRecord* stem, u8* room) except -1 nogil:
    """One term with the postings of both, and the greater frequency where they share one."""
    cdef u16* docs = <u16*>room
    cdef u8* freqs = room + 3 * CHUNK_DOCS
    cdef const Container* container
    cdef const u16* listed
    cdef Term terms[2]
    cdef int chunk, side, at, size, low, high
    point_at(terms, word)
    point_at(terms + 1, stem)
    memset(freqs, 0, CHUNK_DOCS)
    encoder.start(reader.lengths, reader.mean_length)
    encoder.begin(0)
    for chunk in range(reader.chunks):
        low, high = CHUNK_DOCS, 0
        for side in range(2):
            container = container_in(terms + side, chunk)
            if container.size:
                listed = list_docs(container, docs)
                low, high = min(low, <int>listed[0]), max(high, listed[container.size - 1] + 1)
                for at in range(container.size):
                    freqs[listed[at]] = max(freqs[listed[at]], container.freqs[at])
        size = 0
        for at in range(low, high):
            docs[size], freqs[size] = at, freqs[at]
            size += freqs[size] != 0
        if size:
            reader.lengths_of(chunk)
            encoder.add_container(chunk, docs, freqs, size)
            memset(freqs, 0, high)
    return encoder.end(text_of(room, 0))
