cimport cython

from stook_ext.base cimport Text, u8, u32
from stook_ext.interner cimport Interner
from stook_ext.memory cimport Buffer

cdef enum:
    # Starts a surface that is a keyword's key. No UTF-8 text has this byte.
    KEYWORD_MARK = 0xFF


cdef struct TermFacts:
    u32 occurrences
    u32 partner  # from 1: the stem of a word's key; a stem's only word; else 0 or SEVERAL
    u8 flags


# The terms that one surface stands for.
cdef struct Meaning:
    u32 term  # takes the position, unless it is a keyword
    u32 extras  # index of the first other term, or 0


cdef struct Extra:
    u32 term
    u8 positional
    u8 last


@cython.final
cdef class Vocabulary:
    cdef Interner keys
    cdef Buffer facts
    cdef Buffer meanings
    cdef Buffer extras
    cdef Buffer form
    cdef Buffer key
    cdef Buffer parts
    cdef Text field  # of the surface being learnt

    # Analyses each distinct surface once. `stem` is None for language "none".
    cdef int learn(self, Interner surfaces, const u32* occurrences, object stem) except -1
    cdef int sort(self, u32* order) except -1

    cdef inline TermFacts* facts_of(self, u32 term) noexcept nogil:
        return <TermFacts*>self.facts.data + term
