from stook_ext.tree cimport Node

cpdef Node parse(str query, bint any_word=*)
