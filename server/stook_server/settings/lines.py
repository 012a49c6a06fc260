"""Which lines of a TOML file say what. Neither tomllib nor tomlkit keeps that."""

import tomllib
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple

from stook_server.settings.kinds import Keys


class Statement(NamedTuple):
    """A table's header, a key with its value, a comment or an empty line."""

    line: int
    text: str
    content: dict[str, Any]
    """What it defines, from the top of the file."""

    def sole_path(self) -> Keys:
        """The keys under which all that it defines lies."""
        keys: Keys = ()
        content: Any = self.content
        while isinstance(content, dict) and len(content) == 1:
            [(key, content)] = content.items()
            keys += (key,)
        return keys


def statements(text: str) -> Iterator[Statement]:
    """Of the valid TOML `text`. Each is the shortest run of lines that is TOML by itself."""
    header = ""
    pending: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        pending.append(line + "\n")
        if len(pending) > 1 and not any(closer in line for closer in ("]", "}", '"""', "'''")):
            continue
        statement = "".join(pending)
        try:
            content = tomllib.loads(statement)
        except tomllib.TOMLDecodeError:
            continue
        if statement.lstrip().startswith("["):
            header = statement
        elif content:
            content = tomllib.loads(header + statement)
        yield Statement(number - len(pending) + 1, statement, content)
        pending = []


def line_of(keys: Keys, text: str) -> int:
    """The first line by whose end the setting exists."""
    found = list(statements(text))
    texts = [each.text for each in found]
    place = bisect_left(range(len(found)), True, key=lambda n: _has("".join(texts[: n + 1]), keys))
    if place == len(found):
        return line_of(keys[:-1], text) if keys else 1
    so_far = "".join(texts[:place])
    if any(isinstance(key, int) for key in keys):  # it may be an inline table in a long list
        for number, line in enumerate(texts[place].split("\n"), found[place].line):
            so_far += line + "\n"
            if _has(so_far, keys) or _has(so_far + "]", keys):
                return number
    return found[place].line


def _has(text: str, keys: Keys) -> bool:
    try:
        content: Any = tomllib.loads(text)
        for key in keys:
            content = content[key]
    except (tomllib.TOMLDecodeError, LookupError, TypeError):
        return False
    return True
