from stook_ext.base cimport u8, u16
from stook_ext.context cimport Context
from stook_ext.plan cimport Clause, Term
from stook_ext.positions cimport Positions

# The positions in at most BATCH documents of a term that is in the chunk.
cdef int locate_all(Context context, Term* term, int chunk, const u16* docs, int size,
                    Positions* out) except -1 nogil
# How often each of at most BATCH documents has the phrase, plus the extra weight that all its
# words have there from the title and such; or, if not `weighted`, just whether it has it.
cdef int phrase_freqs(Context context, const Clause* phrase, int chunk, const u16* docs, int size,
                      bint weighted, u8* freqs) except -1 nogil
