# A query, ready for the kernels. Its clauses decide which documents match. Its leaves, the
# words and phrases that are not negated, decide the score: each adds to it where it occurs.

cimport cython

from stook_ext.base cimport Text, i32, i64, u8, u64
from stook_ext.layout cimport (
    Container, DirectoryEntry, TermRecord, directory_end, directory_of, open_container,
)
from stook_ext.memory cimport Arena, Buffer
from stook_ext.tokenizer cimport Tokenizer
from stook_ext.tree cimport Node


cdef struct Term:
    Text key
    Text form  # what to stem; no data if the word must be as written
    Term* next
    const TermRecord** records  # one for each segment of the view
    i32 weight  # 0 until the statistics are taken
    i64 frequency  # visible documents that have it; set with the weight
    # In the segment being searched.
    const TermRecord* record
    const u8* positions
    const DirectoryEntry* entry
    int chunk
    Container container


cdef enum Operation:
    TERM
    PHRASE
    EXPANSION  # a prefix, or a phrase that ends in one
    AND
    OR
    WITHOUT


cdef struct Clause:
    Operation operation
    int count
    Clause** children  # the cheapest first
    Term* term
    int place  # of a phrase's word
    bint required  # of a leaf: every match has it
    i64 cost  # at least the number of matches in the segment
    u64* bits  # of an expansion: its matches in the segment
    void* room


cdef struct Leaf:
    Clause* clause
    int repeats
    float weight
    i32 bound  # on its score in the segment
    i32 chunk_bound


cdef struct Query:
    Clause* root  # NULL if the query has no words
    Leaf* leaves
    int leaf_count
    u64* matches  # room for those of a whole segment


@cython.final
cdef class Planner:
    cdef Arena arena
    cdef Tokenizer tokenizer
    cdef Buffer text
    cdef Buffer scratch
    cdef Buffer leaves
    cdef Term* terms

    cdef void reset(self) noexcept
    # Queries planned since the last `reset` share their terms.
    cdef int plan(self, Node tree, bint plain, Query* query) except -1
    cdef Text keep(self, Buffer source) except *


cdef inline void point_at(Term* term, const TermRecord* record) noexcept nogil:
    term.record, term.positions, term.chunk = record, NULL, 1 << 30


cdef inline const Container* container_in(Term* term, int chunk) noexcept nogil:
    if term.chunk == chunk:
        return &term.container
    term.container.size = term.container.impact = 0
    if term.record != NULL:
        if chunk < term.chunk:
            term.entry = directory_of(term.record)
        while term.entry.chunk < chunk and term.entry + 1 < directory_end(term.record):
            term.entry += 1
        if term.entry.chunk == chunk:
            open_container(term.record, term.entry, &term.container)
    term.chunk = chunk
    return &term.container
