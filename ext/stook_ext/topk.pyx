"""Picks the way to a segment's best matches that suits the query."""

from stook_ext.base cimport has_bit, i32, i64, u16, u32, u64
from stook_ext.bm25 cimport SCORE_UNIT, Norm, score_of
from stook_ext.containers cimport DocSet, add_to, bitmap_set, next_docs, size_of
from stook_ext.heap cimport offer
from stook_ext.layout cimport (
    CHUNK_DOCS, BestPosting, DirectoryEntry, TermRecord, best_of, directory_end, directory_of,
)
from stook_ext.match cimport count_matches, match, segment_bitmap
from stook_ext.plan cimport (
    AND, EXPANSION, OR, PHRASE, TERM, WITHOUT, Clause, Leaf, Operation, Query,
)
from stook_ext.scoring cimport bound_chunk, bound_of, order_leaves, score_from_lead, score_matches
from stook_ext.terms cimport SegmentReader
from stook_ext.vector cimport BATCH, CHUNK_WORDS, simd

# Comparing one match's tie key takes about as long as this many steps along the tie order.
cdef i64 STEPS_A_COMPARISON = 8


cdef int rank_segment(Context context) except -1 nogil:
    cdef const Query* query = context.query
    cdef bint all_terms = True, all_constant = True, any_required = False
    cdef const Clause* clause
    cdef int at
    for at in range(query.leaf_count):
        clause = query.leaves[at].clause
        all_terms &= clause.operation == TERM
        all_constant &= clause.operation == EXPANSION and clause.required
        any_required |= clause.required
    if all_constant:
        return rank_by_ties(context)
    if query.root.operation == TERM or (all_terms and not any_required and needs_leaf(query.root)):
        return rank_by_max_score(context)
    return rank_by_chunk(context)


cdef bint needs_leaf(const Clause* clause) noexcept nogil:
    """Whether a match must have one of the leaves, unlike one of `a OR NOT b`."""
    cdef int at, needing = 0
    if clause.operation not in (AND, OR):
        return clause.operation != WITHOUT
    for at in range(clause.count):
        needing += needs_leaf(clause.children[at])
    return needing == clause.count if clause.operation == OR else needing > 0


cdef bint is_only(const Clause* clause, Operation operation) noexcept nogil:
    """Whether `operation` is all that joins the leaves."""
    cdef int at
    if clause.operation in (TERM, PHRASE, EXPANSION):
        return True
    for at in range(clause.count):
        if not is_only(clause.children[at], operation):
            return False
    return clause.operation == operation


cdef int rank_by_ties(Context context) except -1 nogil:
    """Every match has the same score, so the first ones in the segment's tie order win."""
    cdef Clause* root = context.query.root
    cdef i32 score = context.query.leaf_count * SCORE_UNIT
    cdef bint in_place = root.operation == EXPANSION
    cdef u64* bits = root.bits if in_place else segment_bitmap(context, &context.query.matches)
    cdef u64* words
    cdef i64 matches = 0
    cdef DocSet docs
    cdef int chunk
    for chunk in range(context.chunks()):
        context.check_deadline()
        docs, words = context.visible(chunk), bits + chunk * CHUNK_WORDS
        if not in_place:
            match(context, root, chunk, &docs, True)
            add_to(words, docs)
        elif not context.part.everything:
            simd.both(words, docs.bits, words)
        matches += simd.count(words)
    context.total += matches
    cdef i64 documents = (<SegmentReader>context.part.reader).documents
    if STEPS_A_COMPARISON * matches * matches > <i64>context.wanted * documents:
        return offer_in_tie_order(context, bits, score)
    return offer_all(context, bits, score) if matches else 0


cdef int offer_in_tie_order(Context context, const u64* matches, i32 score) except -1 nogil:
    cdef const u32* order = (<SegmentReader>context.part.reader).tie_order
    cdef size_t at, documents = (<SegmentReader>context.part.reader).documents
    for at in range(documents):
        if at % 1024 == 0:
            (<SegmentReader>context.part.reader).file.verify(
                order + at, 4 * min(<size_t>1024, documents - at))
        if has_bit(matches, order[at]) and not offer(context, score, order[at]):
            break
    return 0


cdef int offer_all(Context context, const u64* matches, i32 score) except -1 nogil:
    cdef u16 docs[BATCH + 64]
    cdef int at, chunk, cursor, size
    for chunk in range(context.chunks()):
        cursor, size = 0, 1
        while size:
            size = next_docs(bitmap_set(matches + chunk * CHUNK_WORDS), &cursor, docs)
            for at in range(size):
                offer(context, score, chunk * CHUNK_DOCS + docs[at])
    return 0


cdef inline u32 doc_of(const BestPosting* posting) noexcept nogil:
    return posting.chunk * CHUNK_DOCS + posting.doc


cdef inline i32 score_listed(const Leaf* leaf, const BestPosting* posting,
                             Norm norm) noexcept nogil:
    return score_of(leaf.weight, posting.freq, norm.base + norm.slope * <float>posting.length)


cdef void raise_need(Context context, const Leaf* leaf) noexcept nogil:
    """Enough visible documents score at least so much by this term alone."""
    cdef const TermRecord* record = leaf.clause.term.record
    cdef const BestPosting* posting
    cdef size_t seen = 0
    cdef int at
    cdef i32 least = leaf.bound
    for at in range(record.listed if record != NULL and leaf.bound > context.need else 0):
        posting = best_of(record) + at
        if context.part.everything or has_bit(context.part.visible, doc_of(posting)):
            least = min(least, score_listed(leaf, posting, context.view.norm))
            seen += 1
            if seen == context.wanted:
                context.need = max(context.need, least)
                return


cdef int settle_from_list(Context context, const Leaf* leaf) except -1 nogil:
    """Answers a one-word query from the word's best postings, if no other can compete."""
    cdef const TermRecord* record = leaf.clause.term.record
    cdef const BestPosting* posting = best_of(record)
    if record.listed == 0 or context.need <= bound_of(
            leaf.weight, posting[record.listed].impact, context.part.stretch):
        return False
    cdef i32 score
    while posting < best_of(record) + record.listed:
        score = score_listed(leaf, posting, context.view.norm)
        if score >= context.need and has_bit(context.part.visible, doc_of(posting)):
            offer(context, score, doc_of(posting))
        posting += 1
    return True


cdef int rank_by_max_score(Context context) except -1 nogil:
    """Each term in turn, by falling bound, leads through the documents that have no term
    before it. It ends when the remaining terms together cannot reach the best."""
    cdef Leaf* leaves = context.query.leaves
    cdef bint check = not is_only(context.query.root, OR)
    cdef const TermRecord* record
    cdef const DirectoryEntry* entry
    cdef i32 bound, remaining = 0
    cdef int at, count = context.query.leaf_count
    order_leaves(context)
    if context.counting:
        count_matches(context)
    for at in range(count):
        remaining += leaves[at].bound
        if not check:
            raise_need(context, leaves + at)
    if count == 1 and not check and settle_from_list(context, leaves):
        return 0
    for at in range(count):
        record = leaves[at].clause.term.record
        if record == NULL:
            break
        entry = directory_of(record)
        while entry < directory_end(record) and remaining >= context.need:
            context.check_deadline()
            bound = bound_chunk(context, at, entry.chunk)
            if bound >= context.need:
                score_from_lead(context, at, leaves + at, entry.chunk, bound, check)
            entry += 1
        remaining -= leaves[at].bound
    return 0


cdef const Leaf* rarest_required(const Query* query) noexcept nogil:
    cdef const Leaf* rarest = NULL
    cdef const Clause* clause
    cdef int at
    for at in range(query.leaf_count):
        clause = query.leaves[at].clause
        if clause.required and clause.operation != EXPANSION and (
                rarest == NULL or clause.cost < rarest.clause.cost):
            rarest = query.leaves + at
    return rarest


cdef int rank_by_chunk(Context context) except -1 nogil:
    """Matches a chunk and scores its matches. Once the best are good enough for the rarest
    required leaf's own score to rule most documents out, that leaf leads instead."""
    cdef Clause* root = context.query.root
    cdef bint ordered = False, check = not is_only(root, AND)
    cdef const Leaf* lead = NULL
    cdef DocSet docs
    cdef i32 bound
    cdef int chunk
    for chunk in range(context.chunks()):
        context.check_deadline()
        if ordered and not context.counting:
            bound = bound_chunk(context, 0, chunk)
            if bound < context.need:
                continue
            if lead != NULL and 2 * <i64>(context.need - bound) + lead.chunk_bound > 0:
                score_from_lead(context, 0, lead, chunk, bound, check)
                continue
        docs = context.visible(chunk)
        match(context, root, chunk, &docs, context.counting)
        if docs.size < 0:
            docs.size = size_of(docs)
        if docs.size == 0:
            continue
        context.total += docs.size
        # Not before: many queries match nothing, and a viewer's statistics are not free.
        if not ordered:
            order_leaves(context)
            ordered, lead = True, rarest_required(context.query)
        bound = bound_chunk(context, 0, chunk)
        if bound >= context.need:
            score_matches(context, chunk, docs, bound)
    return 0
