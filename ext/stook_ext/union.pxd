from stook_ext.layout cimport TermRecord
from stook_ext.memory cimport Arena
from stook_ext.terms cimport SegmentReader

# One record with the postings and positions of all, and the greatest frequency where several
# have a document. It lasts as long as the arena. NULL if there are none.
cdef const TermRecord* union_of(Arena arena, SegmentReader reader, const TermRecord** records,
                                int count) except? NULL
