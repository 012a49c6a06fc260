cimport cython

from stook_ext.base cimport u8, u32

cdef enum:
    BLOCK_SHIFT = 16


@cython.final
cdef class Mapping:
    cdef const u8* data
    cdef size_t size
    cdef readonly str name
    cdef size_t covered
    cdef const u32* checksums
    cdef u8* verified

    cdef int verify_blocks(self, size_t first, size_t last) except -1 nogil

    # Raises DamageError unless these bytes are as written. Call it before trusting them.
    cdef inline int verify(self, const void* start, size_t size) except -1 nogil:
        cdef size_t offset = <const u8*>start - self.data
        cdef size_t first = offset >> BLOCK_SHIFT, last = (offset + size) >> BLOCK_SHIFT
        if first == last and self.verified[first]:
            return 0
        return self.verify_blocks(first, last)
