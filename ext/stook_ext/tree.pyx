"""The query tree. Its leaves hold text, which each catalog splits into words in its own way."""

cimport cython


@cython.final
@cython.freelist(16)
@cython.no_gc
cdef class Node:
    def __init__(self, Kind kind, str text=None, list children=None, detail=None, int start=0):
        self.kind, self.text, self.children = kind, text, children
        self.detail, self.start = detail, start

    def __repr__(self):
        parts = [part for part in (self.text, self.detail) if part is not None]
        return f"{Kind(self.kind).name}({', '.join(map(repr, parts + (self.children or [])))})"


cdef Node leaf(Kind kind, str text, int start):
    cdef Node node = Node.__new__(Node)
    node.kind, node.text, node.start = kind, text, start
    return node


cdef Node branch(Kind kind, list children):
    cdef Node node = Node.__new__(Node)
    node.kind, node.children = kind, children
    return node
