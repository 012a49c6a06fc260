"""How a query is read for the documents of one language in one catalog."""

cimport cython

from stook_ext.base cimport text_of
from stook_ext.folding cimport append_form
from stook_ext.memory cimport Buffer, append_text


@cython.final
cdef class Analyser:
    def __cinit__(self, stem, noise_words, resolve, rewrite):
        self.stem, self.plain, self.resolve, self.rewrite = stem, stem is None, resolve, rewrite
        self.noise = Interner()
        cdef Buffer surface = Buffer(), form = Buffer()
        for word in noise_words:
            surface.size = form.size = 0
            append_text(surface, word)
            append_form(form, text_of(surface.data, surface.size), self.plain)
            self.noise.add(text_of(form.data, form.size))
