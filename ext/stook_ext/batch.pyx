"""Documents waiting to become a segment, packed as they will be stored."""

cimport cython
from libc.string cimport memcpy

from stook_ext.base cimport i64
from stook_ext.layout cimport TieKey
from stook_ext.memory cimport append_text

LARGEST_TEXT = 256 << 20
cdef size_t largest_text = LARGEST_TEXT


@cython.final
cdef class Batch:
    def __cinit__(self):
        self.records, self.labels, self.label_ends = Buffer(), Buffer(), Buffer()
        self.tie_keys, self.tags, self.unstored, self.rows = Buffer(), Buffer(), Buffer(), Buffer()

    def __len__(self):
        return self.count

    def clear(self):
        self.records.size = self.labels.size = self.label_ends.size = self.tie_keys.size = 0
        self.tags.size = self.unstored.size = self.rows.size = self.count = 0

    def add(self, bytes label not None, str title not None, str body not None,
            str file_name not None, bytes keyword not None, bytes details not None,
            i64 modified, u64 address_hash, u64 sequence, u64 access):
        cdef Row row = Row(self.records.size, self.unstored.size, 0, len(keyword))
        cdef u32 sizes[3]
        self.records.extend(sizeof(sizes))
        sizes[0] = append_text(self.records, title)
        sizes[1] = append_text(self.records, body)
        sizes[2] = len(details)
        self.records.append(<const char*>details, len(details))
        if self.records.size - row.record > largest_text:
            self.records.size = row.record
            raise OverflowError
        memcpy(self.records.data + row.record, sizes, sizeof(sizes))
        row.name_size = append_text(self.unstored, file_name)
        self.unstored.append(<const char*>keyword, len(keyword))
        self.rows.append(&row, sizeof(Row))
        self.labels.append(<const char*>label, len(label))
        (<u64*>self.label_ends.extend(8))[0] = self.labels.size
        (<TieKey*>self.tie_keys.extend(sizeof(TieKey)))[0] = TieKey(modified, address_hash)
        cdef u64* tags = <u64*>self.tags.extend(16)
        tags[0], tags[1] = sequence, access
        self.count += 1
        return self.records.size + self.labels.size + self.unstored.size + 64 * self.count

    def blocks(self, size_t start, size_t end, size_t block_size):
        cdef size_t doc, first = start, stop
        view = memoryview(self.records)
        blocks = []
        for doc in range(start + 1, end + 1):
            stop = self.row(doc).record if doc < self.count else self.records.size
            if doc == end or stop - self.row(first).record >= block_size:
                blocks.append((doc - first, view[self.row(first).record:stop]))
                first = doc
        return blocks
