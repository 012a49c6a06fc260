"""The state of one search."""

cimport cython

from stook_ext.errors import DeadlineError


@cython.final
cdef class Context:
    def __cinit__(self):
        self.spans = Buffer()

    cdef int check_deadline(self) except -1 nogil:
        if self.deadline and now() > self.deadline:
            with gil:
                raise DeadlineError("the search ran past its time limit")
        return 0
