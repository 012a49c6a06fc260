"""All that one viewer may read in the catalogs searched."""

cimport cython

from stook_ext.analyser cimport Analyser
from stook_ext.base cimport has_bit
from stook_ext.bm25 cimport mean_of, norm_for
from stook_ext.gates cimport Visible
from stook_ext.terms cimport SegmentReader


@cython.final
cdef class View:
    def __cinit__(self, segments):
        cdef SegmentReader reader
        cdef Visible visible
        cdef i64 total_length = 0
        self.owners, self.keep_alive, self.part_buffer = [], [], Buffer()
        self.analysers = []
        for slot, (owner, reader, visible, analyser) in enumerate(segments):
            if visible.documents == 0:
                continue
            if analyser not in self.analysers:
                self.analysers.append(<Analyser?>analyser)
            (<Part*>self.part_buffer.extend(sizeof(Part)))[0] = Part(
                <PyObject*>reader, visible.bits, visible.documents == reader.documents,
                self.analysers.index(analyser), slot, 1)
            self.owners.append(owner)
            self.keep_alive.append((reader, visible))
            self.documents += visible.documents
            total_length += visible.total_length
            self.most_chunks = max(self.most_chunks, reader.chunks)
            self.size += visible.buffer.capacity
        self.parts, self.count = <Part*>self.part_buffer.data, len(self.owners)
        cdef double mean_length = mean_of(total_length, self.documents)
        self.norm = norm_for(mean_length)
        cdef int at
        for at in range(self.count):
            reader = <SegmentReader>self.parts[at].reader
            self.parts[at].stretch = max(1.0, mean_length / reader.mean_length)

    def shows(self, int part, size_t doc):
        return (0 <= part < self.count and doc < (<SegmentReader>self.parts[part].reader).documents
                and has_bit(self.parts[part].visible, doc))
