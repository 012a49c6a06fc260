# Memory that can be used without the GIL.

cimport cython

from stook_ext.base cimport Text, u8


@cython.final
cdef class Buffer:
    """A growing run of bytes, with SLACK after its end. Python sees it as a read-only buffer."""
    cdef u8* data
    cdef size_t size
    cdef size_t capacity

    cdef int grow(self, size_t capacity) except -1 nogil
    # Where `size` more bytes can be written.
    cdef inline u8* room(self, size_t size) except NULL nogil:
        if self.size + size > self.capacity:
            self.grow(self.size + size)
        return self.data + self.size

    # As `room`, and counts them as written.
    cdef inline u8* extend(self, size_t size) except NULL nogil:
        cdef u8* start = self.room(size)
        self.size += size
        return start

    cdef int append(self, const void* data, size_t size) except -1 nogil
    cdef u8* zeros(self, size_t size) except NULL nogil
    cdef int align(self, size_t unit) except -1 nogil


@cython.final
cdef class Arena:
    """Allocations that all end together."""
    cdef size_t block_size
    cdef u8* first
    cdef void* overflow
    cdef u8* next
    cdef size_t left

    cdef void* take(self, size_t size) except NULL nogil
    cdef void* zeros(self, size_t size) except NULL nogil
    cdef void reset(self) noexcept nogil


# The bytes of an object that stays alive and unchanged while they are used.
cdef Text borrow(object source) except *
# Appends UTF-8, and returns its size.
cdef size_t append_text(Buffer out, str text) except? 0
