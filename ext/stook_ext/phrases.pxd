from stook_ext.base cimport u8, u16
from stook_ext.context cimport Context
from stook_ext.plan cimport Clause

# How often each of at most BATCH documents has the phrase: a weighted frequency, or, if not
# `weighted`, just whether it is more than none.
cdef int phrase_freqs(Context context, const Clause* phrase, int chunk, const u16* docs, int size,
                      bint weighted, u8* freqs) except -1 nogil
