# One posting's positions are found from its rank, with nothing decoded on the way.

from stook_ext.base cimport load16, load32, u8, u32
from stook_ext.layout cimport BLOCK_ENTRY, BLOCK_POSTINGS, COUNT_SHIFT, Container
from stook_ext.vector cimport sum_first


cdef struct Positions:
    const u8* data
    u32 count
    u32 size  # of each, in bytes


cdef inline u32 position_at(const Positions* positions, size_t index) noexcept nogil:
    if positions.size == 1:
        return positions.data[index]
    if positions.size == 2:
        return load16(positions.data + 2 * index)
    return load32(positions.data + 4 * index)


cdef inline Positions locate(const Container* container, const u8* stream, u32 rank,
                             int level) noexcept nogil:
    cdef u32 at, before = 0, index = rank % BLOCK_POSTINGS, first = rank - index
    cdef const u8* entry = container.blocks + rank // BLOCK_POSTINGS * BLOCK_ENTRY
    cdef const u8* data = stream + load32(entry)
    cdef const u8* counts = container.freqs + first
    cdef u32 count_size = entry[4] >> COUNT_SHIFT, size = entry[4] & 7
    if count_size:
        counts = data
        data += count_size * min(<u32>BLOCK_POSTINGS, container.size - first)
        if count_size == 4:
            for at in range(index):
                before += load32(counts + 4 * at)
            return Positions(data + <size_t>before * size, load32(counts + 4 * index), size)
    return Positions(data + sum_first(counts, index, level) * size, counts[index], size)
