"""The query tree. Its leaves hold text, which each catalog splits into words in its own way."""

cimport cython


@cython.final
@cython.freelist(16)
@cython.no_gc
cdef class Node:
    def __init__(self, Kind kind, str text=None, list children=None):
        self.kind, self.text, self.children = kind, text, children

    def __repr__(self):
        inside = repr(self.text) if self.children is None else ", ".join(map(repr, self.children))
        return f"{Kind(self.kind).name}({inside})"


cdef Node leaf(Kind kind, str text):
    cdef Node node = Node.__new__(Node)
    node.kind, node.text = kind, text
    return node


cdef Node branch(Kind kind, list children):
    cdef Node node = Node.__new__(Node)
    node.kind, node.children = kind, children
    return node
