# A word as it stands in a text is a *surface*. Its *form* is the same in lower case and
# compatibility-normalised, and is what gets stemmed. Its *key* is the form without accents.
# Each function appends to `out`, and takes the GIL only for text that is not ASCII.

from stook_ext.base cimport Text, u8
from stook_ext.memory cimport Buffer

cdef int append_form(Buffer out, Text surface, bint plain) except -1 nogil
# `field` is empty for a document's words at large, or else as `append_field` writes it.
cdef int append_key(Buffer out, u8 kind, Text field, Text form, bint plain) except -1 nogil
cdef int append_stem_key(Buffer out, Text field, Text form, object stem) except -1
cdef size_t append_field(Buffer out, str name) except? 0
# The forms of a camelCase word's parts, each ended by a zero byte; nothing for other words.
cdef int append_parts(Buffer out, Text surface) except -1 nogil
# The size of a form without its "++" or "#".
cdef size_t size_without_suffix(Text form) noexcept nogil
