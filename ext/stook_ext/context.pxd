# The state of one search, which the matching and ranking kernels share.

cimport cython
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from stook_ext.base cimport i32, i64, u32
from stook_ext.containers cimport DocSet, bitmap_set
from stook_ext.memory cimport Arena, Buffer
from stook_ext.plan cimport Query
from stook_ext.terms cimport SegmentReader
from stook_ext.vector cimport CHUNK_WORDS
from stook_ext.view cimport Part, View


cdef struct Hit:
    i32 score
    u32 doc
    u32 part


@cython.final
cdef class Context:
    cdef Arena arena
    cdef View view
    cdef const Part* parts  # the view's, or ones that show fewer documents
    cdef Buffer spans
    cdef double deadline  # 0 for none
    cdef bint counting
    cdef bint by_date
    cdef i64 total

    # The segment being searched. `part.reader` is a SegmentReader.
    cdef const Part* part
    cdef Query* query

    # The best hits so far, as a heap with the worst on top.
    cdef Hit* hits
    cdef size_t size
    cdef size_t wanted
    cdef i32 need  # no lower score can be among the best

    cdef int check_deadline(self) except -1 nogil

    cdef inline DocSet visible(self, int chunk) noexcept nogil:
        return bitmap_set(self.part.visible + chunk * CHUNK_WORDS)

    cdef inline bint is_everything(self, DocSet docs, int chunk) noexcept nogil:
        return self.part.everything and docs.bits == self.part.visible + chunk * CHUNK_WORDS

    cdef inline int chunks(self) noexcept nogil:
        return (<SegmentReader>self.part.reader).chunks


cdef inline double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec
