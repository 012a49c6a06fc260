from stook_ext.context cimport Context

# Offers the current segment's best matches to the heap and, if counting, counts them all.
cdef int rank_segment(Context context) except -1 nogil
