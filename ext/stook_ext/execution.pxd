cimport cython

from stook_ext.base cimport u32, u64
from stook_ext.context cimport Context
from stook_ext.memory cimport Buffer
from stook_ext.plan cimport Query
from stook_ext.planner cimport Planner
from stook_ext.tree cimport Node
from stook_ext.view cimport Part, View


@cython.final
cdef class Execution:
    cdef Planner planner
    cdef Context context
    cdef Query** queries  # for each of the view's analysers
    cdef int entered  # the part that the clauses are prepared for
    # The gathered matches of each part in turn, and parts that show just those.
    cdef Buffer listed
    cdef size_t* sizes  # NULL until they are gathered
    cdef size_t* starts
    cdef Part* matched  # each `visible` is NULL until it is needed

    cdef int start(self, Node tree, View view, object request, double deadline) except -1
    cdef int end(self) except -1
    # Leaves the hits, best first, in the context. By date, they are the newest.
    cdef int find_best(self, size_t wanted, bint counting, bint by_date) except -1
    cdef int enter(self, int part) except -1 nogil
    cdef int search_parts(self) except -1 nogil
    cdef int score_hits(self) except -1 nogil
    cpdef Py_ssize_t gather(self) except -1
    cdef const u32* docs_in(self, int part) except NULL
    cdef const u64* matches_in(self, int part) except NULL
