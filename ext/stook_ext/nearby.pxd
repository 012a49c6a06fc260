from stook_ext.base cimport u16
from stook_ext.context cimport Context
from stook_ext.plan cimport Clause

# Keeps the documents in which a NEARBY clause's two sides are close enough; returns how many.
cdef int keep_nearby(Context context, const Clause* clause, int chunk, const u16* docs, int size,
                     u16* out) except -1 nogil
