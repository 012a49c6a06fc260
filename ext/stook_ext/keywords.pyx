"""Parses the keyword syntax. Tightest first: NOT, AND, OR, then words side by side.

People paste what they have, so a lone quote or bracket is passed over, and an operator with
nothing to join is a word.
"""

from stook_ext.tree cimport ALL, ANY, NOT, PREFIX, QUOTED, WORDS, Kind, branch, leaf

from stook_ext.errors import QueryError

cdef enum:
    LONGEST = 4096
    DEEPEST = 32
    MOST_PREFIXES = 64

cdef enum Symbol:
    TEXT
    OPEN
    MINUS
    NOT_WORD
    # What follows cannot start an operand.
    AND_WORD
    OR_WORD
    CLOSE
    END


cdef struct Token:
    Symbol symbol
    Kind kind
    int start
    int end


cdef inline bint is_quote(Py_UCS4 character) noexcept:
    return character in '"“”„‟«»＂'


cdef inline bint ends_word(Py_UCS4 character) noexcept:
    return character in "()" or character.isspace()


cdef Symbol symbol_of(str query, int start, int end) noexcept:
    if end - start == 2 and query[start] == "O" and query[start + 1] == "R":
        return OR_WORD
    if end - start == 3:
        if query[start] == "A" and query[start + 1] == "N" and query[start + 2] == "D":
            return AND_WORD
        if query[start] == "N" and query[start + 1] == "O" and query[start + 2] == "T":
            return NOT_WORD
    return TEXT


cdef int scan_text(str query, int at, Token* token) except -1:
    """Reads a quotation or a word, and returns where it ends."""
    cdef int size = len(query), end = at + 1
    cdef bint quoted = is_quote(query[at])
    while quoted and end < size and not is_quote(query[end]):
        end += 1
    if quoted and end < size:
        end += 1 + (end + 1 < size and query[end + 1] == "*")
        token[0] = Token(TEXT, QUOTED, at, end)
        if query[end - 1] == "*" or query[end - 2] == "*":
            token.kind = PREFIX
        return end
    end = at + 1
    while end < size and not ends_word(query[end]):
        end += 1
    token[0] = Token(symbol_of(query, at, end), PREFIX if query[end - 1] == "*" else WORDS, at, end)
    return end


cdef int scan(str query, Token* tokens) except -1:
    cdef int at = 0, size = len(query), count = 0, depth = 0, prefixes = 0
    cdef Py_UCS4 character, following
    while at < size:
        character = query[at]
        following = query[at + 1] if at + 1 < size else " "
        if character == "(" or (character == ")" and depth):
            tokens[count] = Token(OPEN if character == "(" else CLOSE, WORDS, at, at + 1)
            depth += 1 if character == "(" else -1
            count += 1
        elif character == "-" and (following.isalnum() or following == "(" or is_quote(following)):
            tokens[count] = Token(MINUS, WORDS, at, at + 1)
            count += 1
        elif not ends_word(character) and not (character == "+" and is_quote(following)):
            at = scan_text(query, at, tokens + count) - 1
            prefixes += tokens[count].kind == PREFIX
            if prefixes > MOST_PREFIXES:
                raise QueryError(f"a query may have up to {MOST_PREFIXES} words that end in *",
                                 query, tokens[count].start)
            count += 1
        at += 1
    tokens[count] = Token(END, WORDS, size, size)
    return count


cdef int demote_dangling(str query, Token* tokens, int count) except -1:
    cdef int at
    cdef bint has_text = False
    for at in range(count - 1, -1, -1):
        has_text |= tokens[at].symbol == TEXT
        if NOT_WORD <= tokens[at].symbol <= OR_WORD and tokens[at + 1].symbol >= AND_WORD:
            tokens[at].symbol = TEXT
    if not has_text:
        raise QueryError(
            "there is nothing to search for: AND, OR, NOT and brackets need words to work on "
            '(put one in quotes, as "AND", to find the word)', query, tokens[0].start)
    return 0


cdef Node parse_operand(str query, Token** cursor, int depth):
    cdef Token token = cursor[0][0]
    cursor[0] += 1
    if token.symbol not in (OPEN, MINUS, NOT_WORD):
        return leaf(token.kind, query[token.start:token.end])
    if depth == DEEPEST:
        raise QueryError(f"brackets and NOT may nest up to {DEEPEST} deep", query, token.start)
    if token.symbol != OPEN:
        return branch(NOT, [parse_operand(query, cursor, depth + 1)])
    cdef Node inside = parse_sequence(query, cursor, depth + 1)
    cursor[0] += cursor[0].symbol == CLOSE
    return inside


cdef Node parse_joined(str query, Token** cursor, int depth, Symbol joiner):
    cdef list operands = None
    cdef Node operand
    while True:
        if joiner == OR_WORD:
            operand = parse_joined(query, cursor, depth, AND_WORD)
        else:
            operand = parse_operand(query, cursor, depth)
        if operands is None:
            if cursor[0].symbol != joiner:
                return operand
            operands = []
        operands.append(operand)
        if cursor[0].symbol != joiner:
            return branch(ANY if joiner == OR_WORD else ALL, operands)
        cursor[0] += 1


cdef Node parse_sequence(str query, Token** cursor, int depth):
    cdef list operands = []
    while cursor[0].symbol < CLOSE:
        operands.append(parse_joined(query, cursor, depth, OR_WORD))
    return <Node>operands[0] if len(operands) == 1 else branch(ALL, operands)


cpdef Node parse(str query, bint any_word=False):
    cdef Token tokens[LONGEST + 1]
    cdef Token* cursor = tokens
    if len(query) > LONGEST:
        raise QueryError(f"a query may have up to {LONGEST} characters", query, LONGEST)
    if not query or query.isspace():
        raise QueryError("the query is empty: type a word to search for", query, 0)
    if any_word:
        return branch(ANY, [leaf(WORDS, text) for text in query.split()])
    cdef int count = scan(query, tokens)
    if count == 1 and tokens[0].kind == PREFIX and not query.strip().strip("*"):
        raise QueryError("* needs the start of a word before it, as in budg*", query,
                         tokens[0].start)
    demote_dangling(query, tokens, count)
    return parse_sequence(query, &cursor, 0)
