cimport cython

from stook_ext.base cimport u32
from stook_ext.memory cimport Buffer
from stook_ext.terms cimport SegmentReader


@cython.final
cdef class Values:
    cdef readonly Buffer lowest
    cdef Buffer narrow  # the same in one or two bytes, where the numbers fit
    cdef Buffer others  # a number and a document for each further value, by number
    cdef Buffer records
    cdef SegmentReader reader
    cdef size_t skipped
    cdef list keys
    cdef list sortables

    cpdef key(self, u32 number)
