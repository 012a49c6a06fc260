cimport cython

from stook_ext.base cimport Text, text_of, u32
from stook_ext.memory cimport Buffer


@cython.final
cdef class Tokenizer:
    cdef Buffer bitmaps
    cdef Buffer edges
    cdef Text text
    cdef u32* starts
    cdef u32* ends

    # Finds the words of valid UTF-8 that has SLACK after it, and returns how many. `plain` is
    # language "none".
    cdef Py_ssize_t split(self, Text text, bint plain) except -1 nogil

    cdef inline Text word(self, size_t index) noexcept nogil:
        return text_of(self.text.data + self.starts[index], self.ends[index] - self.starts[index])
