"""Splits KQL into tokens.

People paste what they have, so a lone quote or bracket is passed over, and so is an operator
with nothing to join.
"""

from stook_ext.tree cimport PREFIX, QUOTED, WORDS

from stook_ext.errors import QueryError

cdef dict OPERATORS = {
    "NOT": NOT_WORD, "ONEAR": ONEAR_WORD, "NEAR": NEAR_WORD, "XRANK": XRANK_WORD,
    "AND": AND_WORD, "OR": OR_WORD, "ALL": CALL, "ANY": CALL, "NONE": CALL, "WORDS": CALL,
}


cdef inline Py_UCS4 peek(str query, int at) noexcept:
    return query[at] if at < len(query) else " "


cdef inline bint ends_word(Py_UCS4 character) noexcept:
    return character in "()，、。；！？（）「」『』《》" or character.isspace()


cdef int scan_value(str query, int at, Token* token) except -1:
    """Reads a quotation or a word, and sets where the token ends."""
    cdef int size = len(query), end = at + 1
    cdef bint quoted = is_quote(query[at])
    while quoted and end < size and not (is_quote(query[end]) and peek(query, end + 1) != '"'):
        end += 2 if is_quote(query[end]) else 1  # a doubled quote stands for one
    if quoted and end < size:
        end += 1 + (peek(query, end + 1) == "*")
        token.kind = PREFIX if query[end - 1] == "*" or query[end - 2] == "*" else QUOTED
    else:
        end = at + 1
        while not ends_word(peek(query, end)) and not (
                query[end - 1] == "," and is_quote(query[end]) and peek(query, end + 1).isalnum()):
            end += 1
        token.kind = PREFIX if query[end - 1] == "*" else WORDS
    token.end = end
    return 0


cdef int scan_restriction(str query, int at, Token* token) except -1:
    """Reads a name, an operator and a value that touch, if they are there."""
    cdef int end = at
    if not query[at].isalpha() and query[at] != "_":
        return False
    while peek(query, end).isalnum() or peek(query, end) in "_.-":
        end += 1
    if peek(query, end) not in ":=<>":
        return False
    token.name_end = end
    end += 1 + (query[end] in "<>" and peek(query, end + 1) == "="
                or query[end] == "<" and peek(query, end + 1) == ">")
    if ends_word(peek(query, end)) and peek(query, end) != "(":
        return False
    token.symbol, token.value_start, token.end = RESTRICT, end, end
    if query[end] != "(":
        scan_value(query, end, token)
    return True


cdef bint is_address(str query, int at, int end) except -1:
    """A pasted path, or an address in quotes or angle brackets, also finds its own document."""
    cdef bint wrapped = is_quote(query[at]) or query[at] == "<"
    at += wrapped
    if peek(query, at) == "\\":
        return peek(query, at + 1) == "\\"
    if peek(query, at) == "/":
        return query.find("/", at + 2, end) > 0
    return wrapped and 0 < query.find("://", at, end) - at < 8


cdef int scan_text(str query, int at, Token* token) except -1:
    token[0] = Token(TEXT, WORDS, at, at, at, at)
    if scan_restriction(query, at, token):
        return 0
    scan_value(query, at, token)
    if is_address(query, at, token.end):
        token.symbol = RESTRICT  # with no name
        return 0
    if token.end - at > 5 or not "A" <= query[at] <= "X":
        return 0
    token.symbol, token.name_end = OPERATORS.get(query[at:token.end], TEXT), token.end
    cdef int close, after = token.end
    while after < len(query) and query[after].isspace():
        after += 1
    if token.symbol == CALL and peek(query, after) != "(":
        token.symbol = TEXT
    elif ONEAR_WORD <= token.symbol <= XRANK_WORD and peek(query, after) == "(":
        # "NEAR (b OR c)" has an operand in its brackets, not a setting.
        close = query.find(")", after)
        inside = query[after + 1:close].strip()
        if close > 0 and (after == token.end or "=" in inside or inside.isdigit()) and (
                " " not in inside or "=" in inside):
            token.end = close + 1
    if token.symbol == XRANK_WORD and token.end == token.name_end:
        token.symbol = TEXT
    return 0


cdef int scan(str query, Token* tokens) except -1:
    cdef int at = 0, size = len(query), count = 0, depth = 0, expansions = 0
    cdef Py_UCS4 character, following
    while at < size:
        character, following = query[at], peek(query, at + 1)
        tokens[count] = Token(OPEN, WORDS, at, at + 1, at, at)
        if character == "(":
            depth += 1
        elif character == ")" and depth:
            tokens[count].symbol = CLOSE
            depth -= 1
        elif ends_word(character):
            at += 1
            continue
        elif character in "+-" and (following.isalnum() or following == "(" or is_quote(following)):
            tokens[count].symbol = PLUS if character == "+" else MINUS
        else:
            scan_text(query, at, tokens + count)
            expansions += tokens[count].kind == PREFIX or tokens[count].symbol == RESTRICT
            if expansions > MOST_EXPANSIONS:
                raise QueryError(
                    f"a query may have up to {MOST_EXPANSIONS} restrictions and words that end "
                    "in *", query, at)
        at = tokens[count].end
        count += 1
    tokens[count] = Token(END, WORDS, size, size, size, size)
    demote_dangling(query, tokens, count)
    return count


cdef int demote_dangling(str query, Token* tokens, int count) except -1:
    cdef int at
    cdef bint has_text = False
    for at in range(count - 1, -1, -1):
        has_text |= tokens[at].symbol in (TEXT, RESTRICT)
        if PLUS <= tokens[at].symbol <= OR_WORD and tokens[at + 1].symbol >= ONEAR_WORD:
            if tokens[at].symbol > MINUS:
                tokens[at].symbol = IDLE
            else:
                tokens[at + 1].symbol, has_text = TEXT, True  # as in -AND
    if not has_text:
        raise QueryError(
            "there is nothing to search for: operators and brackets need words to work on "
            '(put one in quotes, as "AND", to find the word)', query, tokens[0].start)
    return 0
