cimport cython

from stook_ext.base cimport Text
from stook_ext.interner cimport Interner
from stook_ext.memory cimport Buffer


@cython.final
cdef class Analyser:
    cdef readonly object stem
    cdef readonly bint plain
    cdef bint outdated
    cdef object stem_again  # for words that come often
    cdef Interner noise
    cdef object resolve
    cdef object rewrite
    cdef Interner forms
    cdef Buffer stems
    cdef Buffer stem_ends

    # Appends the key of a query word's stem.
    cdef int append_stem(self, Buffer out, Text field, Text form) except -1
