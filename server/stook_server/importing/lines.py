"""Reads one document from each line of JSON."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import msgspec

from stook import Access, Document
from stook.errors import Error, UsageError
from stook_server.importing.dates import parse_time
from stook_server.names import nearest

LONGEST_LINE = 256 << 20

_Scalar = str | int | float | bool
_Property = _Scalar | list[_Scalar] | None


class _Line(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Null is the same as a missing key, because tables are exported that way."""

    url: str
    title: str | None = None
    body: str | None = None
    modified: str | int | float | None = None
    allow: tuple[str, ...] | None = None
    deny: tuple[str, ...] | None = None
    properties: dict[str, _Property] | None = None
    author: str | None = None
    size: int | None = None
    language: str | None = None


_EXPECTED = {
    "modified": 'a time such as "2026-03-02T09:15:00Z"',
    "allow": 'a list of principals such as ["group:staff"]',
    "deny": 'a list of principals such as ["user:bob"]',
    "properties": "an object whose values are text, numbers, true, false or lists of these",
    "size": "a whole number of bytes",
}
_SURROGATE = re.compile("[\ud800-\udfff]")
_decode = msgspec.json.Decoder(_Line, strict=False).decode  # a size may be 12.0 or "12"


class LineError(Error):
    """A line of an import cannot be used."""

    def __init__(self, name: str, line: int, cause: str) -> None:
        super().__init__(f"{name}, line {line}: {cause}")


class JsonLines:
    """The documents in `stream`. `readers` may read those that have no "allow"."""

    def __init__(
        self, stream: io.BufferedReader, name: str, readers: tuple[str, ...] | None
    ) -> None:
        self._stream = stream
        self._name = name
        self._readers = readers
        self._line = 0
        if readers:
            _access(readers, None)

    def fault(self, cause: object) -> LineError:
        """An error about the line that was read last."""
        return LineError(self._name, self._line, str(cause))

    def __iter__(self) -> Iterator[Document]:
        encoding = json.detect_encoding(self._stream.peek(4)[:4])
        # Escaped, a bad byte is met on its own line and not when its block is decoded.
        text = io.TextIOWrapper(self._stream, encoding, "surrogateescape")
        try:
            for self._line, line in enumerate(iter(partial(text.readline, LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE:
                    raise UsageError(f"it is longer than the limit of {LONGEST_LINE >> 20} MiB")
                if line := line.lstrip("\ufeff").rstrip():  # joined files each bring their mark
                    yield self._document(line)
        except UsageError as error:
            raise self.fault(error) from None
        except UnicodeError:
            raise self.fault(f"what follows is not valid {encoding.upper()}") from None
        finally:
            if not self._stream.closed:
                text.detach()

    def _document(self, text: str) -> Document:
        try:
            line = _decode(text)
        except (ValueError, msgspec.DecodeError) as error:
            raise UsageError(_diagnose(text) or str(error)) from None
        # msgspec keeps the last of two equal keys, which would drop a denial.
        repeated = text.count('"deny"') > 1 or text.count('"allow"') > 1
        if repeated and (cause := _diagnose(text)):
            raise UsageError(cause)
        allow = self._readers if line.allow is None else line.allow
        if allow is None:
            raise UsageError(
                'it has no "allow", so nothing says who may read it; '
                "add that key, or give --readers (such as --readers anyone)"
            )
        try:
            modified = None if line.modified is None else parse_time(line.modified)
        except UsageError as error:
            raise UsageError(f'"modified": {error}') from None
        return Document(
            url=line.url,
            title=line.title or "",
            body=line.body or "",
            access=_access(allow, line.deny),
            properties=line.properties,
            modified=modified,
            author=line.author,
            size=line.size,
            language=line.language or None,
        )


@lru_cache(maxsize=131072)
def _access(allow: tuple[str, ...], deny: tuple[str, ...] | None) -> Access:
    return Access.of(allow=allow, deny=deny or ())


def _diagnose(text: str) -> str | None:
    """What is wrong with a line, in its author's terms. Only a faulty line pays for this."""
    if _SURROGATE.search(text):
        return "this is not UTF-8; save the file as UTF-8"
    if text.lstrip()[0] == "[":
        return "this is a JSON list; write one object on each line, as `jq -c '.[]'` does"
    if text.strip() == "{":
        return "this object is spread over several lines; put each on one, as `jq -c .` does"
    try:
        line = json.loads(text, object_pairs_hook=_object, parse_constant=_refuse_constant)
    except UsageError as error:
        return str(error)
    except json.JSONDecodeError as error:
        return f"this is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    except (ValueError, RecursionError):
        return None
    if not isinstance(line, dict):
        return 'this is not an object such as {"url": "https://hr/leave", "body": "…"}'
    kinds = _Line.__annotations__
    for key, value in line.items():
        if key not in kinds:
            if close := nearest(key, kinds, cutoff=0.5):
                return f'unknown key {_shown(key)}; the nearest known key is "{close}"'
            known = ", ".join(kinds)
            return f'unknown key {_shown(key)}; the keys are {known}; yours go in "properties"'
        if _SURROGATE.search(json.dumps(value, ensure_ascii=False)):
            return f'"{key}" has a \\u escape for half of a character, as if it was cut there'
        try:
            msgspec.convert(value, kinds[key], strict=False)
        except msgspec.ValidationError:
            return f'"{key}" must be {_EXPECTED.get(key, "text")}, not {_shown(value)}'
    return None if "url" in line else 'it has no "url", which is the address of the document'


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise UsageError(f"the key {_shown(key)} occurs more than once")
    return dict(pairs)


def _refuse_constant(name: str) -> None:
    raise UsageError(f"{name} is not valid JSON; write null for a missing value")


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else text[:80] + "…"
