"""Read-only mapped bytes whose blocks are checked on first use."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.exc cimport PyErr_SetFromErrno
from libc.stdlib cimport calloc, free
from posix.mman cimport MADV_DONTNEED, MAP_FAILED, MAP_SHARED, PROT_READ, madvise, mmap, munmap

from stook_ext.base cimport Text, u64
from stook_ext.memory cimport Buffer, borrow
from stook_ext.vector cimport crc32c, crc32c_thrice, simd

from stook_ext.errors import DamageError

BLOCK_SIZE = 1 << BLOCK_SHIFT


cdef size_t next_checksums(const u8* data, size_t size, size_t block, size_t most,
                           u32* out) noexcept nogil:
    """Of one block or three, and returns which."""
    cdef size_t start = block << BLOCK_SHIFT
    if most >= 3 and size - start >= 3 << BLOCK_SHIFT:
        crc32c_thrice(data + start, 1 << BLOCK_SHIFT, out, simd.level)
        return 3
    out[0] = crc32c(data + start, min(size - start, <size_t>1 << BLOCK_SHIFT), simd.level)
    return 1


def block_checksums(source):
    cdef Text text = borrow(source)
    cdef size_t block = 0, blocks = (text.size + (1 << BLOCK_SHIFT) - 1) >> BLOCK_SHIFT
    cdef Buffer result = Buffer()
    cdef u32* out = <u32*>result.extend(4 * blocks)
    with nogil:
        while block < blocks:
            block += next_checksums(text.data, text.size, block, 3, out + block)
    return bytes(result)


@cython.final
cdef class Mapping:
    # Python's own mmap keeps a descriptor open, and 32 catalogs would run out of them.
    def __cinit__(self, int descriptor, size_t size, str name not None):
        cdef void* data = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0)
        if data == MAP_FAILED:
            PyErr_SetFromErrno(OSError)
        self.data, self.size, self.name = <const u8*>data, size, name
        self.verified = <u8*>calloc((size >> BLOCK_SHIFT) + 1, 1)
        if self.verified == NULL:
            raise MemoryError

    def __dealloc__(self):
        if self.data != NULL:
            munmap(<void*>self.data, self.size)
        free(self.verified)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, <void*>self.data, self.size, True, flags)

    def cover(self, size_t covered):
        self.covered = covered
        self.checksums = <const u32*>(self.data + covered)

    def check(self, size_t offset, size_t size):
        if offset + size > self.covered:
            raise DamageError(self.name, "it refers to bytes past its end")
        self.verify(self.data + offset, size)

    def item(self, size_t offset, size_t ends, size_t index):
        cdef const u64* end = <const u64*>(self.data + ends) + index
        if ends + 8 * index + 8 > self.covered:
            raise IndexError(index)
        self.verify(end - 1, 16)
        cdef size_t start = (end - 1)[0] if index else 0
        self.verify(self.data + offset + start, end[0] - start)
        return (<const char*>self.data)[offset + start:offset + end[0]]

    def release_pages(self):
        madvise(<void*>self.data, self.size, MADV_DONTNEED)

    cdef int verify_blocks(self, size_t first, size_t last) except -1 nogil:
        cdef size_t block, at = 0, count = 0
        cdef u32 found[3]
        for block in range(first, last + 1):
            at += 1
            if self.verified[block]:
                continue
            if at >= count and block << BLOCK_SHIFT < self.covered:
                count = next_checksums(self.data, self.covered, block, last + 1 - block, found)
                at = 0
            if at >= count or found[at] != self.checksums[block]:
                with gil:
                    raise DamageError(
                        self.name, f"the block at byte {block << BLOCK_SHIFT} fails its checksum")
            self.verified[block] = True
        return 0
