cimport cython

cpdef enum Kind:
    # With `text`.
    WORDS  # unquoted: one word, matched by stem, or an identifier's parts in order
    KEPT  # the same, and never dropped as noise
    QUOTED  # words as written, in order
    LOOSE  # the same, but a noise word stands for any word
    PREFIX  # as QUOTED, but the last word is only a beginning
    # With `children`.
    ALL  # noise words among them are dropped
    SOME  # any of them, with noise words dropped
    ANY
    NOT
    NEAR  # two, with at most `detail` words between
    ONEAR  # and in this order
    SYNONYMS  # any of them; the single words rank as one
    BOOST  # the first; those that match the second too gain `detail`
    NARROWED  # the first, within the others; nothing if it has no words
    FILTER  # its child, which adds nothing to the score
    IN_FIELD  # its child, within the field `text`
    # Each catalog's schema turns these into other kinds.
    RESTRICTION  # `detail` is (name, operator, value); `children` has a bracketed value
    ALIKE  # restrictions side by side, of which some may name one property
    # Unscored.
    KEYS  # `detail` is (low, high, test): has a keyword from low to before high that passes
    RANGE  # `detail` is (column, low, high), both ends included
    DOCS  # `detail` gives the documents of a segment's owner
    NOTHING


@cython.final
cdef class Node:
    cdef readonly Kind kind
    cdef readonly str text
    cdef readonly list children
    cdef readonly object detail
    cdef readonly int start  # in the query


cdef Node leaf(Kind kind, str text, int start)
cdef Node branch(Kind kind, list children)
