"""How a query is read for the documents of one language in one catalog."""

cimport cython

from stook_ext.base cimport text_of, u32
from stook_ext.folding cimport append_form, append_stem_key
from stook_ext.memory cimport append_text

from functools import lru_cache

cdef size_t MOST_REMEMBERED = 1 << 17  # bytes of stems


@cython.final
cdef class Analyser:
    def __cinit__(self, stem, noise_words, resolve, rewrite, bint outdated):
        self.outdated, self.stem_again = outdated, stem and lru_cache(1 << 13)(stem)
        self.stem, self.plain, self.resolve, self.rewrite = stem, stem is None, resolve, rewrite
        self.noise, self.forms = Interner(), Interner()
        self.stems, self.stem_ends = Buffer(), Buffer()
        cdef Buffer surface = Buffer(), form = Buffer()
        for word in noise_words:
            surface.size = form.size = 0
            append_text(surface, word)
            append_form(form, text_of(surface.data, surface.size), self.plain)
            self.noise.add(text_of(form.data, form.size))

    cdef int append_stem(self, Buffer out, Text field, Text form) except -1:
        # Stemming a word for each of a catalog's languages would take longer than most searches.
        cdef Py_ssize_t number = self.forms.find(form) if form.size else -1
        cdef size_t start = out.size
        cdef const u32* ends = <const u32*>self.stem_ends.data
        if number >= 0 and field.size == 0:
            start = ends[number - 1] if number else 0
            return out.append(self.stems.data + start, ends[number] - start)
        append_stem_key(out, field, form, self.stem)  # other threads may run meanwhile
        if self.stems.size > MOST_REMEMBERED:
            self.stems.size = self.stem_ends.size = 0
            self.forms.clear()
        if field.size == 0 and form.size and self.forms.find(form) < 0:
            self.stems.append(out.data + start, out.size - start)
            (<u32*>self.stem_ends.extend(4))[0] = self.stems.size
            self.forms.add(form)
        return 0
