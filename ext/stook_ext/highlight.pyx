"""Finds a query's words in a text, and the passage that shows them best."""

cimport cython
from libc.string cimport memset

from stook_ext.analyser cimport Analyser
from stook_ext.base cimport (
    Text, load_first, lowest_bit, same_text, starts_with, text_of, u8, u32, u64,
)
from stook_ext.excerpt cimport excerpt
from stook_ext.folding cimport append_stem_key
from stook_ext.interner cimport Interner
from stook_ext.layout cimport ALIAS
from stook_ext.memory cimport Buffer, borrow
from stook_ext.plan cimport CONSTANT, EXPANSION, TERM, Clause, Query, Term
from stook_ext.planner cimport Planner
from stook_ext.tokenizer cimport Tokenizer
from stook_ext.tree cimport Node
from stook_ext.vocabulary cimport Extra, Meaning, Vocabulary

cdef enum:
    MOST_WORDS = 64  # of the query; later ones are not marked


# One word of the query.
cdef struct Wanted:
    Text key
    Text stem_key
    bint prefix
    int place


# The query's words that a surface is, as bits.
cdef struct Likeness:
    u64 whole
    u64 anyhow  # also by its stem or a part


cdef struct Mark:
    u32 first  # word
    u32 last
    u32 leaf


cdef inline bint may_match(Text word, const u8* initials) noexcept:
    """Whether it, or one of its parts, starts with one of these letters, or needs folding."""
    cdef u64 piece, capitals
    cdef size_t at
    for at in range(0, word.size, 8):
        piece = load_first(word.data + at, word.size - at)
        if piece & 0x8080808080808080ULL:
            return True
        capitals = piece & ~piece << 1 & 0x4040404040404040ULL
        while capitals:
            if initials[word.data[at + lowest_bit(capitals) // 8] | 32]:
                return True
            capitals &= capitals - 1
    return initials[word.data[0] | 32]


@cython.final
cdef class Highlighter:
    cdef Planner planner
    cdef Query query
    cdef object stem
    cdef Wanted wanted[MOST_WORDS]
    cdef int wanted_count
    cdef int leaf_starts[MOST_WORDS + 1]  # in `wanted`
    cdef int leaf_count
    cdef Tokenizer tokenizer
    cdef Interner surfaces
    cdef Vocabulary vocabulary
    cdef Buffer text
    cdef Buffer words
    cdef Buffer likenesses
    cdef Buffer marks
    cdef Buffer spans
    cdef u8 initials[128]  # whether a word that starts so may be one of the query's

    def __cinit__(self, Node tree not None, Analyser analyser not None, request, bint by_initial):
        self.planner, self.stem = Planner(1 << 12), analyser.stem_again
        self.tokenizer, self.surfaces, self.vocabulary = Tokenizer(), Interner(), Vocabulary()
        self.text, self.words, self.likenesses, self.marks = Buffer(), Buffer(), Buffer(), Buffer()
        self.spans = Buffer()
        memset(self.initials, not by_initial, 128)
        self.planner.plan(tree, analyser, request, &self.query)
        cdef const Clause* clause
        cdef const Term* term
        cdef int at, word
        for at in range(self.query.leaf_count):
            clause = self.query.leaves[at].clause
            if clause.operation == CONSTANT or clause.term.field.size:
                continue
            term = clause.term if clause.operation == TERM else NULL
            while term != NULL and self.wanted_count < MOST_WORDS:
                self.want(term, False, 0)
                self.end_leaf()
                term = term.synonym
            if 0 < clause.count <= MOST_WORDS - self.wanted_count:
                for word in range(clause.count):
                    self.want(clause.children[word].term,
                              clause.operation == EXPANSION and word == clause.count - 1,
                              clause.children[word].place - clause.children[0].place)
                self.end_leaf()

    cdef int want(self, const Term* term, bint prefix, int place) except -1:
        if term.form.data != NULL:
            append_stem_key(self.planner.scratch, term.field, term.form, self.stem)
        self.wanted[self.wanted_count] = Wanted(
            term.key, self.planner.keep(self.planner.scratch), prefix, place)
        cdef Text key
        cdef int side
        for side in range(2):
            key = self.wanted[self.wanted_count].stem_key if side else term.key
            if key.size > 1 and key.data[1] < 0x80:
                self.initials[key.data[1]] = True
            elif key.size == 1:
                memset(self.initials, True, 128)
        self.wanted_count += 1
        return 0

    cdef void end_leaf(self) noexcept:
        self.leaf_count += 1
        self.leaf_starts[self.leaf_count] = self.wanted_count

    def snippet(self, text, size_t size):
        cdef size_t count = self.read(text)
        cdef size_t first = self.best_start(size, count), end = min(first + size, count)
        self.join_marks(first, end)
        return excerpt(self.tokenizer.text, self.tokenizer.starts[first] if first else 0,
                       self.tokenizer.ends[end - 1] if end < count else self.text.size,
                       <const u32*>self.spans.data, self.spans.size // 8)

    def matches(self, text):
        self.join_marks(0, self.read(text))
        offsets = memoryview(self.spans).cast("I").tolist()
        return list(zip(offsets[::2], offsets[1::2]))

    cdef Py_ssize_t read(self, text) except -1:
        """Finds the marks, and returns the number of words."""
        self.text.size = self.words.size = 0
        self.text.append(borrow(text).data, borrow(text).size)  # for the slack after it
        cdef size_t at, count = self.tokenizer.split(
            text_of(self.text.data, self.text.size), self.stem is None)
        cdef u32* words = <u32*>self.words.zeros(4 * count)  # from 1; 0 is none of the query's
        cdef Text word
        self.surfaces.clear()
        for at in range(count):
            word = self.tokenizer.word(at)
            if may_match(word, self.initials):
                words[at] = self.surfaces.add(word) + 1
        self.liken_surfaces()
        self.find_marks(count)
        return count

    cdef int join_marks(self, size_t first, size_t end) except -1:
        """Puts the offsets of the marks among these words in `spans`; those that touch as one."""
        cdef u32* span = NULL
        cdef u32 start, stop
        self.spans.size = 0
        for mark in (<const Mark*>self.marks.data)[:self.marks.size // sizeof(Mark)]:
            if first <= mark.first < end:
                start = self.tokenizer.starts[mark.first]
                stop = self.tokenizer.ends[min(<size_t>mark.last, end - 1)]
                if span == NULL or start > span[1]:
                    span = <u32*>self.spans.zeros(8)
                    span[0] = start
                span[1] = max(span[1], stop)
        return 0

    cdef u64 words_like(self, Text key) noexcept:
        cdef const Wanted* wanted
        cdef u64 bits = 0
        cdef int at
        for at in range(self.wanted_count):
            wanted = self.wanted + at
            if (starts_with(key, wanted.key) if wanted.prefix
                    else same_text(key, wanted.key) or same_text(key, wanted.stem_key)):
                bits |= <u64>1 << at
        return bits

    cdef int liken_surfaces(self) except -1:
        cdef Vocabulary vocabulary = self.vocabulary
        cdef u32 at, surfaces = self.surfaces.count
        self.likenesses.size = 0
        vocabulary.learn(self.surfaces, <u32*>self.likenesses.zeros(4 * surfaces), self.stem)
        self.likenesses.size = 0
        cdef Likeness* like = <Likeness*>self.likenesses.zeros(
            sizeof(Likeness) * (surfaces + 1) + 8 * vocabulary.keys.count) + 1
        cdef u64* of_term = <u64*>(like + surfaces)
        for at in range(vocabulary.keys.count):
            of_term[vocabulary.facts_of(at).partner - 1 if vocabulary.facts_of(at).flags & ALIAS
                    else at] |= self.words_like(vocabulary.keys.text(at))
        cdef Meaning meaning
        cdef const Extra* extra
        for at in range(surfaces):
            meaning = (<const Meaning*>vocabulary.meanings.data)[at]
            like[at].whole = like[at].anyhow = of_term[meaning.term]
            extra = <const Extra*>vocabulary.extras.data + meaning.extras
            while meaning.extras:
                like[at].anyhow |= of_term[extra.term]
                like[at].whole |= of_term[extra.term] if extra.positional else 0
                if extra.last:
                    break
                extra += 1
        return 0

    cdef int find_marks(self, size_t count) except -1:
        cdef const Likeness* like = <const Likeness*>self.likenesses.data
        cdef const u32* words = <const u32*>self.words.data
        cdef size_t at, last
        cdef int leaf, start, end, word
        self.marks.size = 0
        for at in range(count):
            for leaf in range(self.leaf_count if like[words[at]].anyhow else 0):
                start, end, last = self.leaf_starts[leaf], self.leaf_starts[leaf + 1], at
                for word in range(start, end):
                    last = at + self.wanted[word].place
                    if last >= count or not (like[words[last]].whole if end > start + 1
                                             else like[words[last]].anyhow) >> word & 1:
                        break
                else:
                    (<Mark*>self.marks.extend(sizeof(Mark)))[0] = Mark(at, last, leaf)
        return 0

    cdef size_t best_start(self, size_t size, size_t count) noexcept:
        """The first word of the passage that has most of the query's leaves, and among those the
        one where they are closest, and then the earliest."""
        cdef const Mark* marks = <const Mark*>self.marks.data
        cdef size_t at, end = 0, total = self.marks.size // sizeof(Mark)
        cdef size_t first = 0, last = 0, complete = 0, reach = size - size // 4
        cdef int inside[MOST_WORDS]
        cdef int distinct = 0, most = 0
        memset(inside, 0, sizeof(inside))
        for at in range(total):
            while end < total and (end == at or marks[end].last < marks[at].first + reach):
                distinct += inside[marks[end].leaf] == 0
                inside[marks[end].leaf] += 1
                end += 1
                if inside[marks[end - 1].leaf] == 1:
                    complete = marks[end - 1].last
            complete = max(complete, <size_t>marks[at].last)
            if distinct > most or (
                    distinct == most > 1 and complete - marks[at].first < last - first):
                most, first, last = distinct, marks[at].first, complete
            inside[marks[at].leaf] -= 1
            distinct -= inside[marks[at].leaf] == 0
        if count <= size or (last < reach and most):
            return 0
        # A little of what leads up to the first mark comes along.
        return min(first - min(first, size // 5), count - size)
