from stook_ext.planner cimport Planner
from stook_ext.view cimport View

# Finds each planned term's postings in each segment of the view.
cdef int look_up_terms(Planner planner, View view) except -1
