"""Decides which documents match, a chunk at a time."""

from libc.string cimport memcmp, memset

from stook_ext.base cimport u8, u16
from stook_ext.containers cimport (
    SET_SIZE, add_to, array_set, bitmap_set, intersect, next_docs, set_of, size_of,
    subtract,
)
from stook_ext.layout cimport (
    Container, DirectoryEntry, TermRecord, directory_end, directory_of, key_of, open_container,
)
from stook_ext.phrases cimport phrase_freqs
from stook_ext.plan cimport AND, EXPANSION, OR, PHRASE, TERM, WITHOUT, Term, container_in, point_at
from stook_ext.statistics cimport visible_frequency
from stook_ext.terms cimport SegmentReader
from stook_ext.vector cimport BATCH, CHUNK_WORDS, simd


cdef void order_children(Clause* clause) noexcept nogil:
    cdef Clause* child
    cdef int at, to
    for at in range(1, clause.count):
        child, to = clause.children[at], at
        while to and clause.children[to - 1].cost > child.cost:
            clause.children[to] = clause.children[to - 1]
            to -= 1
        clause.children[to] = child


cdef int prepare(Context context, Clause* clause) except -1 nogil:
    cdef int at
    if clause.room == NULL and clause.operation != AND:
        clause.room = context.arena.take(SET_SIZE)
    if clause.operation == TERM:
        clause.cost = clause.term.record.documents if clause.term.record != NULL else 0
        return 0
    if clause.operation == EXPANSION:
        return expand(context, clause)
    clause.cost = 0
    for at in range(clause.count):
        prepare(context, clause.children[at])
        clause.cost += clause.children[at].cost
    order_children(clause)
    if clause.operation == WITHOUT:
        clause.cost = (<SegmentReader>context.part.reader).documents + 1
    elif clause.operation != OR:
        clause.cost = clause.children[0].cost
    return 0


cdef u64* segment_bitmap(Context context, u64** bits) except NULL nogil:
    """Clears `bits`, first making it big enough for any segment of the view."""
    if bits[0] == NULL:
        bits[0] = <u64*>context.arena.take(context.view.most_chunks * 8 * CHUNK_WORDS)
    return <u64*>memset(bits[0], 0, context.chunks() * 8 * CHUNK_WORDS)


cdef int expand(Context context, Clause* clause) except -1 nogil:
    """Gathers the matches of each word that begins with the prefix."""
    cdef Term* term = clause.term
    cdef const TermRecord* record = (<SegmentReader>context.part.reader).first_from(term.key)
    cdef const DirectoryEntry* entry
    cdef u64* bits = segment_bitmap(context, &clause.bits)
    cdef Clause phrase = clause[0]
    cdef Container container
    cdef DocSet docs
    phrase.operation = PHRASE
    clause.cost = 0
    while (record != NULL and record.key_size >= term.key.size
           and memcmp(key_of(record).data, term.key.data, term.key.size) == 0):
        clause.cost += record.documents
        if clause.count > 1:
            context.check_deadline()
            point_at(term, record)
            prepare(context, &phrase)
        entry = directory_of(record)
        while entry < directory_end(record):
            if clause.count > 1:
                docs = context.visible(entry.chunk)
                match(context, &phrase, entry.chunk, &docs, True)
            else:
                open_container(record, entry, &container)
                docs = set_of(&container)
            add_to(bits + entry.chunk * CHUNK_WORDS, docs)
            entry += 1
        record = (<SegmentReader>context.part.reader).after(record)
    return 0


cdef inline void narrow(Context context, int chunk, DocSet* docs, DocSet to,
                        void* room) noexcept nogil:
    docs[0] = to if context.is_everything(docs[0], chunk) else intersect(docs[0], to, room)


cdef int match(Context context, Clause* clause, int chunk, DocSet* docs,
               bint exact) except -1 nogil:
    cdef DocSet unwanted
    cdef int at
    if clause.operation == TERM:
        narrow(context, chunk, docs, set_of(container_in(clause.term, chunk)), clause.room)
    elif clause.operation == EXPANSION:
        narrow(context, chunk, docs, bitmap_set(clause.bits + chunk * CHUNK_WORDS), clause.room)
    elif clause.operation == OR:
        match_any(context, clause, chunk, docs)
    elif clause.operation == WITHOUT:
        unwanted = docs[0]
        match(context, clause.children[0], chunk, &unwanted, True)
        docs[0] = subtract(docs[0], unwanted, clause.room)
    else:
        for at in range(clause.count):
            match(context, clause.children[at], chunk, docs, exact)
            if docs.size == 0:
                return 0
        if clause.operation == PHRASE and (exact or not clause.required):
            match_positions(context, clause, chunk, docs)
    return 0


cdef int match_any(Context context, Clause* clause, int chunk, DocSet* docs) except -1 nogil:
    cdef DocSet some, found = array_set(<u16*>clause.room, 0)
    cdef u64* bits = <u64*>clause.room
    cdef bint narrowed = True
    cdef Clause* child
    cdef int at
    for at in range(clause.count):
        child = clause.children[at]
        if child.operation == TERM and docs.docs == NULL:
            # One pass over the union is cheaper than one over each term.
            some, narrowed = set_of(container_in(child.term, chunk)), False
        else:
            some = docs[0]
            match(context, child, chunk, &some, True)
        if some.size == 0:
            continue
        if found.size == 0:
            found = some
            continue
        if found.bits != bits:
            memset(bits, 0, 8 * CHUNK_WORDS)
            add_to(bits, found)
            found = bitmap_set(bits)
        add_to(bits, some)
    if narrowed:
        docs[0] = found
    elif found.bits != bits:
        narrow(context, chunk, docs, found, bits)
    else:
        if not context.is_everything(docs[0], chunk):
            simd.both(bits, docs.bits, bits)
        docs[0] = found
    return 0


cdef int match_positions(Context context, Clause* phrase, int chunk,
                         DocSet* docs) except -1 nogil:
    cdef u16 batch[BATCH + 64]
    cdef u8 freqs[BATCH]
    cdef bint dense = docs.docs == NULL
    cdef u16* out = &batch[0] if dense else <u16*>phrase.room
    cdef int at, kept = 0, cursor = 0, size = next_docs(docs[0], &cursor, batch)
    if dense:
        memset(phrase.room, 0, 8 * CHUNK_WORDS)
    while size:
        phrase_freqs(context, phrase, chunk, batch, size, False, freqs)
        for at in range(size):
            out[kept] = batch[at]
            kept += freqs[at]
        if dense:
            add_to(<u64*>phrase.room, array_set(out, kept))
            kept = 0
        size = next_docs(docs[0], &cursor, batch)
    docs[0] = bitmap_set(<u64*>phrase.room) if dense else array_set(out, kept)
    return 0


cdef int count_matches(Context context) except -1 nogil:
    cdef Clause* root = context.query.root
    cdef DocSet docs
    cdef int chunk
    if root.operation == TERM:
        if root.term.weight and context.view.count == 1:
            context.total += root.term.frequency
        else:
            context.total += visible_frequency(context.part, root.term.record)
        return 0
    for chunk in range(context.chunks()):
        context.check_deadline()
        docs = context.visible(chunk)
        match(context, root, chunk, &docs, True)
        context.total += size_of(docs)
    return 0
