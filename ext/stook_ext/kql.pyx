"""Parses KQL. Tightest first: NOT, ONEAR, NEAR, XRANK, AND, OR, then side by side."""

from stook_ext.lexer cimport (
    AND_WORD, CALL, CLOSE, DEEPEST, IDLE, LONGEST_QUERY, MINUS, MOST_EXPANSIONS, NOT_WORD,
    ONEAR_WORD, OPEN, OR_WORD, PLUS, RESTRICT, TEXT, XRANK_WORD, Token, scan,
)
from stook_ext.tree cimport (
    ALIKE, ALL, ANY, BOOST, KEPT, NEAR, NOT, ONEAR, PREFIX, RESTRICTION, SOME, SYNONYMS, WORDS,
    branch, leaf,
)

import re

from stook_ext.errors import QueryError
from stook_ext.tokenizer import split

_LOOSE_WORD = re.compile(r"[^-/,;()，、。；！？（）]+")
_CLAUSE = re.compile(r"[^，、。；！？（）「」『』《》]+")

MOST_DEPTH = DEEPEST
MOST_RESTRICTIONS = MOST_EXPANSIONS

cdef int NEAR_DISTANCE = 8
cdef double MOST_BOOST = 10_000


cdef struct Cursor:
    Token* token
    int depth


cdef inline int descend(str query, Cursor* cursor, int start) except -1:
    cursor.depth += 1
    if cursor.depth > DEEPEST:
        raise QueryError(f"brackets and operators may nest up to {DEEPEST} deep", query, start)
    return 0


cdef list parse_bracketed(str query, Cursor* cursor):
    cursor.token += 1
    cdef list operands = parse_operands(query, cursor)
    cursor.token += cursor.token.symbol == CLOSE
    return operands


cdef Node parse_restriction(str query, Cursor* cursor, Token token):
    cdef Node node = leaf(RESTRICTION, query[token.start:token.end], token.start)
    operator = query[token.name_end:token.value_start] or ":"
    node.detail = query[token.start:token.name_end], operator, query[token.value_start:token.end]
    if token.value_start == token.end:
        node.children = [side_by_side(parse_bracketed(query, cursor))]
    return node


cdef Node parse_call(str query, Cursor* cursor, Token token):
    cdef list operands = parse_bracketed(query, cursor), items = []
    cdef Node operand
    name = query[token.start:token.end]
    if name != "WORDS":
        operand = branch(ALL if name == "ALL" else ANY, operands)
        return branch(NOT, [operand]) if name == "NONE" else operand
    for operand in operands:
        require_text(query, token.start, operand, name)
        if operand.kind == WORDS:
            items += [leaf(WORDS, text, operand.start) for text in operand.text.split(",")]
        else:
            items.append(operand)
    return branch(SYNONYMS, items)


cdef Node parse_operand(str query, Cursor* cursor):
    cdef Token token = cursor.token[0]
    cdef Node node
    cursor.token += token.symbol != OPEN
    if token.symbol > NOT_WORD or token.symbol <= IDLE:
        # An operator with nothing to join must not keep the other words from matching.
        return leaf(token.kind, query[token.start:token.end] if token.symbol == TEXT else "",
                    token.start)
    descend(query, cursor, token.start)
    if token.symbol == RESTRICT:
        node = parse_restriction(query, cursor, token)
    elif token.symbol == CALL:
        node = parse_call(query, cursor, token)
    elif token.symbol == OPEN:
        node = side_by_side(parse_bracketed(query, cursor))
    elif token.symbol in (MINUS, NOT_WORD):
        node = branch(NOT, [parse_operand(query, cursor)])
    elif token.symbol == PLUS:
        node = parse_operand(query, cursor)
        node = leaf(KEPT, node.text, node.start) if node.kind == WORDS else branch(ALL, [node])
    cursor.depth -= 1
    return node


cdef int require_text(str query, int start, Node node, str operator) except -1:
    if node.kind in (ANY, SYNONYMS, NEAR, ONEAR):
        for child in node.children:
            require_text(query, start, child, operator)
    elif node.kind > PREFIX:
        raise QueryError(f"{operator} takes words, phrases and OR, not restrictions, AND or NOT",
                         query, start)
    return 0


cpdef Node near(str query, int start, bint ordered, int distance, Node left, Node right):
    cdef Node node = branch(ONEAR if ordered else NEAR, [left, right])
    node.detail = distance
    require_text(query, start, node, "NEAR")
    return node


cdef Node join_near(str query, Token token, Node left, Node right):
    setting = query[token.name_end:token.end].strip("() ").lower().replace(" ", "")
    setting = setting.removeprefix("n=")
    if setting and not setting.isdecimal():
        raise QueryError("NEAR takes a number of words from 0 up, as in NEAR(3)", query,
                         token.name_end)
    return near(query, token.start, token.symbol == ONEAR_WORD,
                min(int(setting), 1 << 28) if setting else NEAR_DISTANCE, left, right)


cdef Node join_xrank(str query, Token token, Node left, Node right):
    cdef Node node = branch(BOOST, [left, right])
    for setting in query[token.name_end:token.end].strip("() ").lower().split(","):
        name, _, value = setting.replace(" ", "").partition("=")
        if name not in ("cb", "n"):
            raise QueryError("the only boost that XRANK takes is cb, as in XRANK(cb=100)", query,
                             token.name_end)
        try:
            node.detail = float(value) if name == "cb" else node.detail
        except ValueError:
            break
    if node.detail is None or not abs(node.detail) <= MOST_BOOST:
        raise QueryError(f"XRANK needs a cb of up to {MOST_BOOST:.0f}, as in XRANK(cb=100)", query,
                         token.name_end)
    return node


cdef Node parse_joined(str query, Cursor* cursor, int loosest):
    """Operands joined by operators up to `loosest`, each grouping from the left."""
    cdef Node right, left = parse_operand(query, cursor)
    cdef int depth = cursor.depth, previous = 0
    cdef Token token
    while ONEAR_WORD <= cursor.token.symbol <= loosest:
        token = cursor.token[0]
        cursor.token += 1
        right = parse_joined(query, cursor, token.symbol - 1)
        if token.symbol < AND_WORD:
            descend(query, cursor, token.start)
            if token.symbol == XRANK_WORD:
                left = join_xrank(query, token, left, right)
            else:
                left = join_near(query, token, left, right)
        elif <int>token.symbol == previous:
            left.children.append(right)
        else:
            left = branch(ALL if token.symbol == AND_WORD else ANY, [left, right])
        previous = token.symbol
    cursor.depth = depth
    return left


cdef list parse_operands(str query, Cursor* cursor):
    cdef list operands = []
    while cursor.token.symbol < CLOSE:
        operands.append(parse_joined(query, cursor, OR_WORD))
    return operands


cdef Node side_by_side(list operands):
    """All of them, except that restrictions which give one property several values want any.
    Only a schema knows which names are the same property."""
    cdef list alike = None
    cdef Node node
    if len(operands) == 1:
        return <Node>operands[0]
    for node in operands:
        if node.kind == RESTRICTION and node.detail[0] and node.detail[1] in (":", "="):
            alike = [node] if alike is None else alike + [node]
    if alike is not None and len(alike) > 1:
        operands = [branch(ALIKE, alike) if node is alike[0] else node
                    for node in operands if node is alike[0] or node not in alike]
    return branch(ALL, operands)


cpdef int check_size(str query) except -1:
    if len(query) > LONGEST_QUERY:
        raise QueryError(f"a query may have up to {LONGEST_QUERY} characters", query, LONGEST_QUERY)
    if not query or query.isspace():
        raise QueryError("the query is empty: type a word to search for", query, 0)
    return 0


cdef Node plain_words(str query):
    cdef list words = []
    cdef int at, start = 0
    for text in query.split():
        start = query.find(text, start)
        if text.isascii() and (text.isalnum() or not is_compound(text)):
            words.append(leaf(WORDS, text, start))
        else:
            words += [leaf(WORDS, part, start + at) for at, part in loose_parts(text)]
        start += len(text)
    return branch(SOME, words)


cdef bint is_compound(str text) noexcept:
    cdef bint joined = False
    cdef Py_UCS4 character
    for character in text:
        if character.isdigit() or character in "@_":
            return False  # an identifier, which stays whole
        joined |= character in "-/,;()"
    return joined


cdef list loose_parts(str text):
    """The words of "boundary-layer", and overlapping pairs where words have no space between."""
    cdef list parts = []
    for found in (_LOOSE_WORD if is_compound(text) else _CLAUSE).finditer(text):
        words = split(found[0])
        if len(words) < 3 or "".join(words) != found[0]:
            parts.append((found.start(), found[0]))
            continue
        at = found.start()
        for first, second in zip(words, words[1:]):
            parts.append((at, first + second))
            at += len(first)
    return parts


cpdef Node parse(str query, bint any_word=False):
    cdef Token tokens[LONGEST_QUERY + 1]
    cdef Cursor cursor = Cursor(&tokens[0], 0)
    check_size(query)
    if any_word:
        return plain_words(query)
    if scan(query, tokens) == 1 and tokens[0].kind == PREFIX and not query.strip().strip("*"):
        raise QueryError("* needs the start of a word before it, as in budg*", query,
                         tokens[0].start)
    return side_by_side(parse_operands(query, &cursor))
