from stook_ext.base cimport Text, u32

# The text from `start` to `end` as a snippet, with where each mark lies in its code points.
# `marks` are `count` pairs of offsets, in order, that do not touch.
cdef tuple excerpt(Text text, size_t start, size_t end, const u32* marks, size_t count)
