"""Term weights, from the documents that the viewer may read and no others."""

from stook_ext.base cimport i32
from stook_ext.bm25 cimport SCORE_UNIT, weight_of
from stook_ext.containers cimport count_within, set_of
from stook_ext.layout cimport (
    Container, DirectoryEntry, directory_end, directory_of, open_container,
)
from stook_ext.plan cimport EXPANSION, TERM, Clause, Leaf, Term
from stook_ext.vector cimport CHUNK_WORDS


cdef i64 visible_frequency(const Part* part, const TermRecord* record) noexcept nogil:
    if record == NULL:
        return 0
    if part.everything:
        return record.documents
    cdef const DirectoryEntry* entry = directory_of(record)
    cdef Container container
    cdef i64 total = 0
    while entry < directory_end(record):
        open_container(record, entry, &container)
        total += count_within(set_of(&container), part.visible + entry.chunk * CHUNK_WORDS)
        entry += 1
    return total


cdef i32 weigh_term(Context context, Term* term) noexcept nogil:
    cdef int part
    if term.weight == 0:
        term.frequency = 0
        for part in range(context.view.count):
            term.frequency += visible_frequency(context.view.parts + part, term.records[part])
        term.weight = weight_of(term.frequency, context.view.documents)
    return term.weight


cdef void weigh_leaves(Context context) noexcept nogil:
    cdef Leaf* leaf
    cdef Clause* clause
    cdef int at, word
    cdef i32 weight
    for at in range(context.query.leaf_count):
        leaf = context.query.leaves + at
        if leaf.weight:
            return
        clause, weight = leaf.clause, 0
        if clause.operation == TERM:
            weight = weigh_term(context, clause.term)
        elif clause.operation == EXPANSION:
            weight = SCORE_UNIT
        else:
            for word in range(clause.count):
                weight += weigh_term(context, clause.children[word].term)
        leaf.weight = weight * leaf.repeats
