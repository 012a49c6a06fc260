"""Parses the classic Index Server dialect. Tightest first: NOT, then AND and NEAR, then OR."""

import re
from datetime import timedelta
from typing import NoReturn

from stook.errors import QueryError
from stook.query import dates
from stook.query.nodes import all_of, any_of, without
from stook.query.places import is_place
from stook.query.restrictions import PATTERN
from stook.query.writing import QUOTES
from stook_ext.kql import MOST_DEPTH, MOST_RESTRICTIONS, check_size, near
from stook_ext.tree import Kind, Node

_NEAR_DISTANCE = 50

_WORD_END = r"(?![^\s()\"@#$])"
_AND = re.compile(rf"\s*(&|and{_WORD_END})", re.IGNORECASE)
_OR = re.compile(rf"\s*(\||or{_WORD_END})", re.IGNORECASE)
_NOT = re.compile(rf"\s*(!|not{_WORD_END})", re.IGNORECASE)
_NEAR = re.compile(rf"\s*(~|near{_WORD_END})", re.IGNORECASE)
_OPEN, _CLOSE = re.compile(r"\s*\("), re.compile(r"\s*\)")
_PROPERTY = re.compile(r"\s*([@#$])([^\W\d][\w.-]*)\s*")
_RELATION = re.compile(r"(<=|>=|!=|<|>|=)?\s*(\^[as]\b|\{)?", re.IGNORECASE)
_QUOTED = re.compile(rf'\s*[{QUOTES}]((?:[^{QUOTES}]|"")*)[{QUOTES}]\*{{0,2}}')
_PIECE = re.compile(r"\s*([^\s()&|~]+)")
_NOTHING_MORE = re.compile(r"\s*(?:(?:not|!)\s*)?(\)|&|\||~|$)", re.IGNORECASE)
_OPERATOR_WORDS = ("and", "or", "not", "near")
_URL = re.compile(r"\s*<?[a-z][a-z0-9+.-]+://[^\s|]+(?=\s|$)", re.IGNORECASE)
_REGULAR = re.compile(r"\|[(),\[*?+{}]")
_NO_REGULAR = "regular expressions are not supported: a pattern has * and ?"
_VECTOR = re.compile(rf",(?=[\s{QUOTES}]|[^\W\d])|\[\d+\]")
_AGO = re.compile(r"-(?:\d{1,6}[ymwdhns])+", re.IGNORECASE)
_UNITS = {"w": "weeks", "d": "days", "h": "hours", "n": "minutes", "s": "seconds"}


def parse_classic(query: str) -> Node:
    check_size(query)
    return _Parser(query).sequence(None, 0)


class _Parser:
    def __init__(self, query: str) -> None:
        self._query = query
        self._at = 0
        self._costly = 0

    def sequence(self, field: re.Match[str] | None, depth: int) -> Node:
        """Operands with nothing between them, which pasted text has, must all match."""
        operands = []
        while self._query[self._at :].strip() and not (depth and self._take(_CLOSE)):
            if not self._take(_CLOSE):
                operands.append(self._either(field, depth))
        return all_of(operands)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._query, self._at)
        self._at = found.end() if found else self._at
        return found

    def _take_operator(self, pattern: re.Pattern[str]) -> bool:
        """One with nothing after it is text."""
        found = pattern.match(self._query, self._at)
        return bool(
            found and not _NOTHING_MORE.match(self._query, found.end()) and self._take(pattern)
        )

    def _next(self) -> int:
        """Where the next thing other than white space is."""
        return len(self._query) - len(self._query[self._at :].lstrip())

    def _refuse(self, cause: str, at: int | None = None) -> NoReturn:
        raise QueryError(cause, self._query, self._at if at is None else at)

    def _either(self, field: re.Match[str] | None, depth: int) -> Node:
        operands = [self._both(field, depth)]
        while self._take_operator(_OR):
            operands.append(self._both(field, depth))
        return any_of(operands) if len(operands) > 1 else operands[0]

    def _both(self, field: re.Match[str] | None, depth: int) -> Node:
        operands = [self._operand(field, depth)]
        while True:
            start = self._next()
            if self._take_operator(_AND):
                operands.append(self._operand(field, depth))
            elif self._take_operator(_NEAR):
                depth += 1
                operands[-1] = self._near(operands[-1], self._operand(field, depth), start)
            else:
                return all_of(operands) if len(operands) > 1 else operands[0]

    def _near(self, left: Node, right: Node, start: int) -> Node:
        def unbracketed(node: Node) -> Node:
            alone = node.kind == Kind.ALL and len(node.children or []) == 1
            return unbracketed((node.children or [])[0]) if alone else node

        left, right = unbracketed(left), unbracketed(right)
        close = near(self._query, start, False, _NEAR_DISTANCE, left, right)
        # The dialect ranks the closer ones higher.
        closer = near(self._query, start, False, _NEAR_DISTANCE // 10, left, right)
        chained = Kind.NEAR in (left.kind, right.kind) or _NEAR.match(self._query, self._at)
        return close if chained else Node(Kind.BOOST, children=[close, closer], detail=1.0)

    def _operand(self, field: re.Match[str] | None, depth: int) -> Node:
        if depth > MOST_DEPTH:
            self._refuse(f"brackets and operators may nest up to {MOST_DEPTH} deep")
        if self._take_operator(_NOT):
            return without(self._operand(field, depth + 1))
        if self._take(_OPEN):
            return self.sequence(field, depth + 1)
        named = _PROPERTY.match(self._query, self._at)
        if named and named[1] == "#" and _REGULAR.match(self._query, named.end()):
            self._refuse(_NO_REGULAR, named.end())
        if named and not _NOTHING_MORE.match(self._query, named.end()):  # else a #tag or an @name
            self._at = named.end()
            return self._restriction(named, depth)
        return self._within(field, self._content(field is None and depth == 0))

    def _restriction(self, named: re.Match[str], depth: int) -> Node:
        relation = self._take(_RELATION)
        if relation and relation[2]:
            self._refuse("bit tests and lists of values are not supported", relation.start(2))
        if named[1] == "$":
            start, self._at = self._at, len(self._query)
            if depth and (close := self._query.find(")", start)) >= 0:
                self._at = close
            words = re.finditer(r"\S+", self._query[start : self._at])
            leaves = [
                Node(Kind.WORDS, _word(word[0]), start=start + word.start()) for word in words
            ]
            return self._within(named, Node(Kind.SOME, children=leaves))
        if named[1] == "@" and not (relation and relation[1]):
            return self._operand(named, depth + 1)
        start, value = self._at, self._text().strip()
        if named[1] == "#" and (bar := _REGULAR.search(self._query, start, self._at + 2)):
            self._refuse(_NO_REGULAR, bar.start())
        if not value:
            self._refuse(f"{named[0].strip()} needs a value", start)
        operator = PATTERN if named[1] == "#" or not relation else relation[1].replace("!=", "<>")
        if _AGO.fullmatch(value):
            value = self._ago(value.lower(), start)
        elif operator != PATTERN and (short := re.fullmatch(r"(\d\d)(/\d\d?/\d\d?.*)", value)):
            dated = f"{19 if int(short[1]) >= 70 else 20}{value}"
            value = dated if dates.interval_of(dated, None) else value
        self._spend()
        source = self._query[named.start(1) : self._at]
        return Node(Kind.RESTRICTION, source, None, (named[2], operator, value), named.start(1))

    def _ago(self, value: str, start: int) -> str:
        moment = dates.now()
        try:
            for count, unit in re.findall(r"(\d+)(\D)", value):
                if unit in _UNITS:
                    moment -= timedelta(**{_UNITS[unit]: int(count)})
                else:
                    first = dates.months_on(moment, -int(count) * (12 if unit == "y" else 1))
                    days = (dates.months_on(first, 1) - first).days
                    moment = moment.replace(first.year, first.month, min(moment.day, days))
        except (ValueError, OverflowError):
            self._refuse("that is too long ago", start)
        return moment.isoformat(timespec="microseconds")

    def _within(self, field: re.Match[str] | None, node: Node) -> Node:
        if field is None or field[2].lower() == "contents":
            return node
        self._spend()
        return Node(Kind.RESTRICTION, field[0].strip(), [node], (field[2], ":", ""), field.start(1))

    def _spend(self) -> None:
        self._costly += 1
        if self._costly > MOST_RESTRICTIONS:
            self._refuse(f"a query may have up to {MOST_RESTRICTIONS} restrictions and prefixes")

    def _text(self) -> str:
        """A quotation, or all up to the next operator."""
        start = self._at
        if not self._take(_QUOTED):
            while self._take(_PIECE) and not _PROPERTY.match(self._query, self._at):
                if any(
                    (found := operator.match(self._query, self._at))
                    and not _NOTHING_MORE.match(self._query, found.end())
                    for operator in (_AND, _OR, _NEAR)
                ):
                    break
        return self._query[start : self._at]

    def _content(self, may_be_address: bool) -> Node:
        """Words side by side are a phrase."""
        start = self._at = self._next()
        url = self._take(_URL) if may_be_address else None
        text = url[0] if url else self._text()
        if not text:
            self._at += 1
        if may_be_address and is_place(text.lstrip(f"<{QUOTES}")):
            self._spend()
            return Node(Kind.RESTRICTION, text, None, ("", ":", text), start)
        if not _QUOTED.match(text) and (vector := _VECTOR.search(text)):
            self._refuse(
                "vector queries are not supported: join the parts with |, or quote the text",
                start + vector.start(),
            )
        words = text.split()
        while len(words) > 1 and words[-1].lower() in _OPERATOR_WORDS:  # with nothing to join
            text = text.rstrip().removesuffix(words.pop())
        stars = re.search(rf"\**(?=[{QUOTES}]?$)", text.rstrip())
        kind = {"": Kind.LOOSE, "*": Kind.PREFIX}.get(stars[0] if stars else "", Kind.KEPT)
        if kind == Kind.PREFIX:
            self._spend()
        return Node(kind, text, start=start)


def _word(text: str) -> str:
    """In free text an operator is no acronym, so it can be noise."""
    return text.lower() if text.lower() in _OPERATOR_WORDS else text
