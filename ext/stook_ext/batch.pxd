cimport cython

from stook_ext.base cimport Text, load32, text_of, u8, u32, u64
from stook_ext.memory cimport Buffer

# The texts of a document that are indexed, in the order of their positions.
cdef enum:
    BODY
    TITLE
    FILE_NAME
    FIELDS


cdef struct Row:
    u64 record  # offset of its stored record
    u64 unstored  # offset of its file name, which its keyword follows
    u32 name_size
    u32 keyword_size


@cython.final
cdef class Batch:
    cdef readonly Buffer records
    cdef readonly Buffer labels
    cdef readonly Buffer label_ends
    cdef readonly Buffer tie_keys
    cdef readonly Buffer tags
    cdef Buffer unstored
    cdef Buffer rows
    cdef size_t count

    cdef inline const Row* row(self, size_t doc) noexcept nogil:
        return <const Row*>self.rows.data + doc

    cdef inline Text field(self, size_t doc, int field) noexcept nogil:
        cdef const Row* row = self.row(doc)
        cdef const u8* record = self.records.data + row.record
        if field == FILE_NAME:
            return text_of(self.unstored.data + row.unstored, row.name_size)
        if field == TITLE:
            return text_of(record + 12, load32(record))
        return text_of(record + 12 + load32(record), load32(record + 4))

    cdef inline Text keyword(self, size_t doc) noexcept nogil:
        cdef const Row* row = self.row(doc)
        return text_of(self.unstored.data + row.unstored + row.name_size, row.keyword_size)
