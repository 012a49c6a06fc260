from stook_ext.base cimport i64
from stook_ext.context cimport Context
from stook_ext.layout cimport TermRecord
from stook_ext.view cimport Part

cdef i64 visible_frequency(const Part* part, const TermRecord* record) noexcept nogil
# Gives the current query's leaves their weights, if they have none yet.
cdef void weigh_leaves(Context context) noexcept nogil
