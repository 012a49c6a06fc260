"""Analyses a query tree's text into terms and clauses."""

cimport cython
from libc.string cimport memcpy

from stook_ext.base cimport compare_text, text_of
from stook_ext.folding cimport append_form, append_key
from stook_ext.layout cimport WORD
from stook_ext.memory cimport append_text
from stook_ext.tree cimport ALL, NOT, PREFIX, WORDS


cdef Clause* new_clause(Planner self, Operation operation, size_t children) except NULL:
    cdef Clause* clause = <Clause*>self.arena.take(sizeof(Clause) + children * sizeof(Clause*))
    clause[0] = Clause(operation, 0, <Clause**>(clause + 1), NULL, 0, False, 0, NULL, NULL)
    return clause


cdef Term* term_for(Planner self, Text surface, bint plain, bint stemmed,
                    bint shared) except NULL:
    self.scratch.size = 0
    append_form(self.scratch, surface, plain)
    cdef Text form = self.keep(self.scratch)
    append_key(self.scratch, WORD, form, plain)
    cdef Text key = self.keep(self.scratch)
    if not stemmed:
        form = text_of(NULL, 0)
    cdef Term* term = self.terms if shared else NULL
    while term != NULL:
        if (term.key.size == key.size and compare_text(term.key, key) == 0
                and term.form.size == form.size
                and (not stemmed or compare_text(term.form, form) == 0)):
            return term
        term = term.next
    term = <Term*>self.arena.take(sizeof(Term))
    term.key, term.form, term.weight, term.next = key, form, 0, NULL
    if shared:
        term.next = self.terms
        self.terms = term
    return term


cdef Clause* plan_text(Planner self, Node node, bint plain) except? NULL:
    self.text.size = 0
    append_text(self.text, node.text)
    cdef int at, count = self.tokenizer.split(text_of(self.text.data, self.text.size), plain)
    cdef bint prefix = node.kind == PREFIX
    cdef Clause* word = NULL
    cdef Clause* whole = NULL
    if count > 1 or (count and prefix):
        whole = new_clause(self, EXPANSION if prefix else PHRASE, count)
        whole.count = count
    for at in range(count):
        word = new_clause(self, TERM, 0)
        word.place = at
        # A prefix's term is its own, because it visits each word that it expands to.
        word.term = term_for(self, self.tokenizer.word(at), plain,
                             count == 1 and node.kind == WORDS and not plain,
                             not (prefix and at == count - 1))
        if whole != NULL:
            whole.children[at], whole.term = word, word.term
    return word if whole == NULL else whole


cdef Clause* plan_node(Planner self, Node node, bint plain) except? NULL:
    if node.children is None:
        return plan_text(self, node, plain)
    cdef Operation operation = AND if node.kind == ALL else WITHOUT if node.kind == NOT else OR
    cdef Clause* clause = new_clause(self, operation, len(node.children))
    cdef Clause* child = NULL
    for item in node.children:
        child = plan_node(self, <Node?>item, plain)
        if child != NULL:
            clause.children[clause.count] = child
            clause.count += 1
    if clause.count == 0:
        return NULL
    return clause.children[0] if clause.count == 1 and operation != WITHOUT else clause


cdef int collect_leaves(Buffer leaves, Clause* clause, bint required) except -1:
    cdef Leaf* leaf = <Leaf*>leaves.data
    cdef int at
    if clause.operation == WITHOUT:
        return 0
    if clause.operation in (AND, OR):
        for at in range(clause.count):
            collect_leaves(leaves, clause.children[at], required and clause.operation == AND)
        return 0
    clause.required = required
    while clause.operation == TERM and <u8*>leaf < leaves.data + leaves.size:
        if leaf.clause.operation == TERM and leaf.clause.term == clause.term:
            leaf.repeats += 1
            if required:
                leaf.clause = clause
            return 0
        leaf += 1
    (<Leaf*>leaves.extend(sizeof(Leaf)))[0] = Leaf(clause, 1, 0, 0, 0)
    return 0


@cython.final
cdef class Planner:
    def __cinit__(self):
        self.arena, self.tokenizer = Arena(), Tokenizer()
        self.text, self.scratch, self.leaves = Buffer(), Buffer(), Buffer()

    cdef void reset(self) noexcept:
        self.arena.reset()
        self.terms = NULL

    cdef int plan(self, Node tree, bint plain, Query* query) except -1:
        query.root, query.matches = plan_node(self, tree, plain), NULL
        self.leaves.size = 0
        if query.root != NULL:
            collect_leaves(self.leaves, query.root, True)
        query.leaf_count = self.leaves.size // sizeof(Leaf)
        query.leaves = <Leaf*>self.keep(self.leaves).data
        return 0

    cdef Text keep(self, Buffer source) except *:
        """Moves a buffer's bytes into the arena."""
        cdef Text kept = text_of(
            memcpy(self.arena.take(source.size), source.data, source.size), source.size)
        source.size = 0
        return kept
