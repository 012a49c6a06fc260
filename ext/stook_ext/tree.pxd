cimport cython

cpdef enum Kind:
    WORDS  # unquoted text: one word, matched by stem, or an identifier's parts in order
    QUOTED  # words as written, in order
    PREFIX  # as QUOTED, but the last word is only a beginning
    ALL
    ANY
    NOT


@cython.final
cdef class Node:
    cdef readonly Kind kind
    cdef readonly str text
    cdef readonly list children


cdef Node leaf(Kind kind, str text)
cdef Node branch(Kind kind, list children)
