cimport cython

from stook_ext.base cimport Text, load32, text_of, u8, u16, u32, u64
from stook_ext.memory cimport Buffer


cdef struct Row:
    u64 record  # offset of its stored record
    u64 pieces  # offsets in `unstored`
    u64 keywords
    u64 end


# A text besides the body. Its field's name and then its text follow.
cdef packed struct Piece:
    u32 size
    u16 field_size  # 0 if it cannot be searched by itself
    u16 weight  # among the document's words; 0 if it is not among them


@cython.final
cdef class Batch:
    cdef readonly Buffer records
    cdef readonly Buffer labels
    cdef readonly Buffer numbers
    cdef Buffer unstored
    cdef Buffer rows
    cdef size_t count

    cdef int add_piece(self, u16 weight, str field, str text) except -1

    cdef inline const Row* row(self, size_t doc) noexcept nogil:
        return <const Row*>self.rows.data + doc

    cdef inline Text body(self, size_t doc) noexcept nogil:
        cdef const u8* record = self.records.data + self.row(doc).record
        return text_of(record + 12 + load32(record), load32(record + 4))
