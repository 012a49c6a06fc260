from stook_ext.tree cimport Node

cpdef Node parse(str query, bint any_word=*)
cpdef int check_size(str query) except -1
cpdef Node near(str query, int start, bint ordered, int distance, Node left, Node right)
