cimport cython

from stook_ext.analyser cimport Analyser
from stook_ext.base cimport Text
from stook_ext.memory cimport Arena, Buffer
from stook_ext.plan cimport Query, Term
from stook_ext.tokenizer cimport Tokenizer
from stook_ext.tree cimport Node


@cython.final
cdef class Planner:
    cdef Arena arena
    cdef Tokenizer tokenizer
    cdef Buffer text
    cdef Buffer scratch
    cdef Buffer leaves
    cdef Buffer pairs
    cdef Buffer verdicts  # the forms that the last plan looked for among the noise words
    cdef list resolved
    cdef Term* terms
    cdef Analyser analyser
    cdef object request
    cdef Text field

    cdef int reset(self) except -1
    # Queries planned since the last `reset` share their terms. `request` is for the analyser's
    # `resolve`.
    cdef int plan(self, Node tree, Analyser analyser, object request, Query* query) except -1
    # Whether the last plan is also what this analyser would give.
    cdef bint suits(self, Analyser analyser) except -1
    cdef Text keep(self, Buffer source) except *
