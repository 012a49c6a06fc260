cimport cython

from stook_ext.base cimport i64, u64
from stook_ext.memory cimport Buffer


@cython.final
cdef class Visible:
    cdef Buffer buffer
    cdef const u64* bits  # whole chunks
    cdef readonly i64 documents
    cdef readonly i64 total_length
