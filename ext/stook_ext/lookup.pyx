"""Finds a query's terms in the segments: a word as written, or with every word of its stem."""

from stook_ext.analyser cimport Analyser
from stook_ext.base cimport Text, same_text, text_of
from stook_ext.layout cimport TermRecord
from stook_ext.plan cimport Term
from stook_ext.terms cimport SegmentReader
from stook_ext.union cimport union_of


# A word's stem in the language that was last asked for.
cdef struct Stemmed:
    void* analyser
    Text key
    bint regular  # it is also the stem of the word without its accents


cdef int look_up_terms(Planner planner, View view) except -1:
    cdef Term* term = planner.terms
    cdef Term* word
    cdef const TermRecord** found
    cdef Stemmed* stems
    cdef SegmentReader reader
    cdef Analyser analyser
    cdef int part, at, count, words
    while term != NULL:
        word, words = term, 0
        while word != NULL:
            word, words = word.synonym, words + 1
        term.records = <const TermRecord**>planner.arena.take(
            (view.count + 2 * words) * sizeof(void*))
        found = term.records + view.count
        stems = <Stemmed*>planner.arena.zeros(words * sizeof(Stemmed))
        for part in range(view.count):
            reader = <SegmentReader>view.parts[part].reader
            analyser = <Analyser>view.analysers[view.parts[part].analyser]
            word, count = term, 0
            for at in range(words):
                count += find_word(planner, reader, word, analyser, stems + at, found + count)
                word = word.synonym
            term.records[part] = union_of(planner.arena, reader, found, count)
        term = term.next
    return 0


cdef int find_word(Planner planner, SegmentReader reader, const Term* term, Analyser analyser,
                   Stemmed* stemmed, const TermRecord** found) except -1:
    """Writes the one or two records that hold the word's documents, and returns how many."""
    if term.form.data == NULL or analyser.plain:
        found[0] = reader.find(term.key)
        return found[0] != NULL
    cdef Text spelling = text_of(term.key.data + 1 + term.field.size,
                                 term.key.size - 1 - term.field.size)
    if stemmed.analyser != <void*>analyser:
        analyser.append_stem(planner.scratch, term.field, term.form)
        stemmed[0] = Stemmed(<void*>analyser, planner.keep(planner.scratch),
                             not analyser.outdated)
        if stemmed.regular and not same_text(spelling, term.form):
            analyser.append_stem(planner.scratch, term.field, spelling)
            stemmed.regular = same_text(planner.keep(planner.scratch), stemmed.key)
    found[0] = reader.find(stemmed.key)
    cdef int count = found[0] != NULL
    if not stemmed.regular:  # or else the stem's postings include the word's
        found[count] = reader.find(term.key)
        count += found[count] != NULL
    return count
