from stook_ext.context cimport Context
from stook_ext.plan cimport Pair
from stook_ext.vector cimport Candidates

cdef int add_pair(Context context, const Pair* pair, int chunk, Candidates* batch) except -1 nogil
