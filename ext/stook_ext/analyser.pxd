cimport cython

from stook_ext.interner cimport Interner


@cython.final
cdef class Analyser:
    cdef readonly object stem
    cdef readonly bint plain
    cdef Interner noise
    cdef object resolve
    cdef object rewrite
