"""NEAR and ONEAR, over the spans of positions that their two sides cover."""

from libc.stdlib cimport qsort
from libc.string cimport memmove

from stook_ext.base cimport u32, u64
from stook_ext.containers cimport SET_SIZE, DocSet, array_set, intersect, set_of
from stook_ext.layout cimport TermRecord
from stook_ext.phrases cimport locate_all
from stook_ext.plan cimport EXPANSION, NEARBY, OR, TERM, Term, container_in, point_at
from stook_ext.positions cimport Positions, position_at
from stook_ext.terms cimport SegmentReader
from stook_ext.vector cimport BATCH


# Each function appends its spans to `context.spans` in order, and leaves nothing else there.
cdef struct Span:
    u64 start  # the document, then the position
    u64 end


cdef inline Span* spans_at(Context context, size_t index) noexcept nogil:
    return <Span*>context.spans.data + index


cdef inline size_t span_count(Context context) noexcept nogil:
    return context.spans.size // sizeof(Span)


cdef int compare_spans(const void* a, const void* b) noexcept nogil:
    cdef Span first = (<const Span*>a)[0], second = (<const Span*>b)[0]
    if first.start != second.start:
        return 1 if first.start > second.start else -1
    return (first.end > second.end) - (first.end < second.end)


cdef void sort_from(Context context, size_t first) noexcept nogil:
    qsort(spans_at(context, first), span_count(context) - first, sizeof(Span), compare_spans)


cdef int add_term(Context context, Term* term, int chunk, DocSet docs) except -1 nogil:
    cdef u64 room[SET_SIZE >> 3]
    cdef Positions located[BATCH]
    cdef Span* out
    cdef int at, size
    cdef size_t index
    docs = intersect(docs, set_of(container_in(term, chunk)), room)
    while docs.size:
        size = min(docs.size, <int>BATCH)
        locate_all(context, term, chunk, docs.docs, size, located)
        for at in range(size):
            out = <Span*>context.spans.extend(located[at].count * sizeof(Span))
            for index in range(located[at].count):
                out[index].start = <u64>docs.docs[at] << 32 | position_at(located + at, index)
                out[index].end = out[index].start + 1
        docs = array_set(docs.docs + size, docs.size - size)
    return 0


cdef int add_expansions(Context context, const Clause* clause, int chunk,
                        DocSet docs) except -1 nogil:
    cdef size_t first = span_count(context)
    cdef const TermRecord* record = (<SegmentReader>context.part.reader).first_in(
        clause.term.key, clause.end)
    while record != NULL:
        point_at(clause.term, record)
        add_term(context, clause.term, chunk, docs)
        record = (<SegmentReader>context.part.reader).next_in(record, clause.end)
    sort_from(context, first)
    return 0


cdef int add_phrase(Context context, const Clause* phrase, int chunk, DocSet docs) except -1 nogil:
    cdef size_t at, other, kept, middle, first = span_count(context)
    cdef const Clause* word
    cdef Span* spans
    cdef int index
    cdef u64 place = phrase.children[0].place
    for index in range(phrase.count):
        word, middle = phrase.children[index], span_count(context)
        if phrase.operation == EXPANSION and word.term == phrase.term:
            add_expansions(context, phrase, chunk, docs)
        else:
            add_term(context, word.term, chunk, docs)
        if index == 0:
            continue
        spans, kept, other = spans_at(context, 0), first, middle
        for at in range(first, middle):
            while other < span_count(context) and (
                    spans[other].start + place < spans[at].start + word.place):
                other += 1
            spans[kept] = spans[at]
            kept += other < span_count(context) and (
                spans[other].start + place == spans[at].start + word.place)
        context.spans.size = kept * sizeof(Span)
    spans = spans_at(context, 0)
    for at in range(first, span_count(context)):
        spans[at].end = spans[at].start + phrase.high - place
        spans[at].start -= min(place, <u64><u32>spans[at].start)
    return 0


cdef int add_followed(Context context, size_t first, size_t middle, size_t other, size_t end,
                      u64 distance, bint nested) except -1 nogil:
    """Joins each span from `first` to `middle` with those from `other` to `end` that follow it
    closely enough. An outer NEAR needs the farthest end among them, and nothing else does."""
    cdef Span span, joined
    cdef size_t at, following
    for at in range(first, middle):
        span = joined = spans_at(context, at)[0]
        while other < end and spans_at(context, other).start <= span.start:
            other += 1
        following = other
        while following < end and spans_at(context, following).start <= span.end + distance:
            joined.end = max(joined.end, spans_at(context, following).end)
            following += 1
            if not nested:
                break
        if following > other:
            (<Span*>context.spans.extend(sizeof(Span)))[0] = joined
        if following > other + 1024:
            context.check_deadline()
    return 0


cdef int add_spans(Context context, const Clause* clause, int chunk, DocSet docs,
                   bint nested=True) except -1 nogil:
    cdef size_t middle, end, first = span_count(context)
    cdef int at
    context.check_deadline()
    if clause.operation == TERM:
        return add_term(context, clause.term, chunk, docs)
    if clause.operation == OR:
        for at in range(clause.count):
            add_spans(context, clause.children[at], chunk, docs)
    elif clause.operation == NEARBY:
        at = clause.children[0].place
        add_spans(context, clause.children[at], chunk, docs)
        middle = span_count(context)
        add_spans(context, clause.children[1 - at], chunk, docs)
        end = span_count(context)
        add_followed(context, first, middle, middle, end, clause.high, nested)
        if not clause.in_order:
            add_followed(context, middle, end, first, middle, clause.high, nested)
        memmove(spans_at(context, first), spans_at(context, end),
                (span_count(context) - end) * sizeof(Span))
        context.spans.size -= (end - first) * sizeof(Span)
    else:
        return add_phrase(context, clause, chunk, docs)
    sort_from(context, first)
    return 0


cdef int keep_nearby(Context context, const Clause* clause, int chunk, const u16* docs, int size,
                     u16* out) except -1 nogil:
    cdef size_t at
    cdef int kept = 0
    context.spans.size = 0
    add_spans(context, clause, chunk, array_set(docs, size), False)
    for at in range(span_count(context)):
        if kept == 0 or out[kept - 1] != spans_at(context, at).start >> 32:
            out[kept] = spans_at(context, at).start >> 32
            kept += 1
    return kept
