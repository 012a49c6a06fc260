"""The one path from a query's text to its ranked hits."""

cimport cython
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from stook_ext.base cimport u64
from stook_ext.bm25 cimport SCORE_UNIT
from stook_ext.context cimport Context, Hit, now
from stook_ext.heap cimport sort_hits
from stook_ext.keywords cimport parse
from stook_ext.lookup cimport look_up_terms
from stook_ext.match cimport count_matches, prepare
from stook_ext.plan cimport Planner, Query, Term, point_at
from stook_ext.terms cimport SegmentReader
from stook_ext.topk cimport rank_segment
from stook_ext.tree cimport Node
from stook_ext.view cimport View

from stook_ext.errors import UsageError

cdef Py_ssize_t MOST_HITS = 10_000
cdef double FRESH_SECONDS = 0.25

cdef u64 commits = 1
cdef u64 searches = 0
cdef list idle = []  # workspaces; each running search has one to itself


def note_commit():
    global commits
    commits += 1


@cython.final
cdef class Workspace:
    cdef Planner planner
    cdef Context context
    cdef Query queries[2]  # by SegmentReader.plain

    def __cinit__(self):
        self.planner, self.context = Planner(), Context()
        self.context.arena = self.planner.arena

    cdef int run(self, Node tree, View view, size_t wanted, bint counting,
                 double deadline) except -1:
        cdef Context context = self.context
        cdef int plain
        for plain in range(2):
            if view.has_mode[plain]:
                self.planner.plan(tree, plain, self.queries + plain)
        look_up_terms(self.planner, view)
        context.view, context.terms = view, self.planner.terms
        context.counting, context.deadline = counting, deadline
        context.wanted = min(wanted, <size_t>view.documents)
        context.hits = <Hit*>context.arena.take(context.wanted * sizeof(Hit))
        context.total = context.size = context.need = 0
        with nogil:
            self.search_parts(context)
            sort_hits(context)
        return 0

    cdef int search_parts(self, Context context) except -1 nogil:
        cdef Term* term
        cdef int part
        for part in range(context.view.count):
            context.part = context.view.parts + part
            context.query = self.queries + (<SegmentReader>context.part.reader).plain
            if context.query.root == NULL:
                continue
            term = context.terms
            while term != NULL:
                point_at(term, term.records[part])
                term = term.next
            prepare(context, context.query.root)
            if context.query.root.cost == 0:
                continue
            if context.wanted:
                rank_segment(context)
            elif context.counting:
                count_matches(context)
        return 0

    cdef int release(self) except -1:
        self.context.view = None
        self.planner.reset()
        idle.append(self)
        return 0


cdef class Ranking:
    cdef readonly object total
    cdef readonly Node _tree
    cdef View view
    cdef Hit* found
    cdef size_t count

    def __dealloc__(self):
        free(self.found)

    def _ranked(self):
        return [
            (self.view.owners[hit.part], hit.doc, hit.score / <double>SCORE_UNIT)
            for hit in self.found[:self.count]
        ]


cdef Py_ssize_t whole_number(value, str name, Py_ssize_t most) except -1:
    if not isinstance(value, int) or not 0 <= value <= most:
        raise UsageError(f"{name} must be a whole number from 0 to {most:,}, not {value!r}")
    return value


cdef Node parse_query(query, match):
    if not isinstance(query, str):
        raise UsageError(f"a query is text, not {query!r}")
    if match != "all" and match != "any":
        raise UsageError(f'match must be "all" or "any", not {match!r}')
    return parse(<str>query if type(query) is str else "".join(query), match != "all")


cdef double deadline_after(timeout) except -1:
    if timeout is None:
        return 0
    if not isinstance(timeout, (int, float)) or not timeout >= 0:
        raise UsageError(f"timeout must be a number of seconds, not {timeout!r}")
    return now() + timeout


cdef class Engine:
    cdef public dict _views
    cdef type results_type
    cdef type viewer_type
    cdef u64 commits_seen
    cdef double stale_at

    def __init__(self, type results_type not None, type viewer_type not None):
        self._views, self.results_type, self.viewer_type = {}, results_type, viewer_type

    @classmethod
    def __class_getitem__(cls, results_type):
        return cls

    cpdef _freshen(self):
        cdef u64 seen = commits
        cdef double time = now()
        if seen != self.commits_seen or time > self.stale_at:
            self._refresh()
            self.commits_seen, self.stale_at = seen, time + FRESH_SECONDS

    cdef View view_for(self, viewer):
        global searches
        Engine._freshen(self)
        found = None
        if viewer is None or type(viewer) is self.viewer_type:
            found = self._views.get(None if viewer is None else viewer.key)
        cdef View view = <View?>(self._make_view(viewer) if found is None else found)
        searches += 1
        view.last_used = searches
        return view

    def search(self, query, *, viewer=None, limit=10, offset=0, match="all", bint count=True,
               timeout=None):
        """The best documents for `query` among those that `viewer` may read."""
        cdef size_t shown = whole_number(limit, "limit", MOST_HITS)
        cdef size_t skipped = whole_number(offset, "offset", 1 << 30)
        cdef Ranking results = <Ranking?>Ranking.__new__(self.results_type)
        results._tree, results.view = parse_query(query, match), self.view_for(viewer)
        cdef Workspace workspace = idle.pop() if idle else Workspace()
        cdef Context context = workspace.context
        try:
            workspace.run(results._tree, results.view, skipped + shown if shown else 0, count,
                          deadline_after(timeout))
            if count:
                results.total = context.total
            if context.size > skipped:
                results.found = <Hit*>malloc((context.size - skipped) * sizeof(Hit))
                if results.found == NULL:
                    raise MemoryError
                results.count = context.size - skipped
                memcpy(results.found, context.hits + skipped, results.count * sizeof(Hit))
        finally:
            workspace.release()
        return results

    def count(self, query, *, viewer=None, match="all", timeout=None):
        """How many of the documents that `viewer` may read match `query`."""
        cdef Node tree = parse_query(query, match)
        cdef View view = self.view_for(viewer)
        cdef Workspace workspace = idle.pop() if idle else Workspace()
        try:
            workspace.run(tree, view, 0, True, deadline_after(timeout))
            return workspace.context.total
        finally:
            workspace.release()
