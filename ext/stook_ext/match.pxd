from stook_ext.base cimport i64, u64
from stook_ext.containers cimport DocSet
from stook_ext.context cimport Context
from stook_ext.plan cimport Clause

# Readies a clause, whose terms point at the current segment, for `match`.
cdef int prepare(Context context, Clause* clause) except -1 nogil
# Narrows `docs` to those that match. Unless `exact`, a required phrase needs only its words,
# and scoring must check it. The result lasts until the clause is matched again.
cdef int match(Context context, Clause* clause, int chunk, DocSet* docs,
               bint exact) except -1 nogil
# Adds the segment's visible matches to the total.
cdef int count_matches(Context context) except -1 nogil
# Counts the segment's visible matches, and adds them to `bits` unless that is NULL.
cdef i64 gather_matches(Context context, Clause* clause, u64* bits) except -1 nogil
cdef u64* segment_bitmap(Context context, u64** bits) except NULL nogil
