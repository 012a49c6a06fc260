from stook_ext.tree cimport Kind

cdef enum:
    LONGEST_QUERY = 4096
    DEEPEST = 32
    MOST_EXPANSIONS = 128  # each may cost a bitmap of a whole segment

cdef enum Symbol:
    TEXT
    IDLE  # an operator with nothing to join
    RESTRICT
    OPEN
    CALL  # ALL(, ANY(, NONE( or WORDS(
    PLUS
    MINUS
    NOT_WORD
    # These join two operands, the tightest first, and cannot start one.
    ONEAR_WORD
    NEAR_WORD
    XRANK_WORD
    AND_WORD
    OR_WORD
    CLOSE
    END


cdef struct Token:
    Symbol symbol
    Kind kind
    int start
    int end
    int name_end  # of a restriction's name, or of an operator before its bracket
    int value_start


cdef inline bint is_quote(Py_UCS4 character) noexcept:
    return character in '"“”„‟«»＂'


# Writes the tokens and an END, and returns how many came before it.
cdef int scan(str query, Token* tokens) except -1
