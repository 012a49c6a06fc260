"""Which lines of a TOML file say what. Neither tomllib nor tomlkit keeps that."""

import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

Keys = tuple[str, ...]


class Statement(NamedTuple):
    """A table's header, a key with its value, a comment or an empty line."""

    line: int
    text: str
    content: dict[str, Any]
    """What it defines, from the top of the file."""

    def defines(self, keys: Keys) -> bool:
        content: Any = self.content
        for key in keys:
            if not isinstance(content, dict) or key not in content:
                return False
            content = content[key]
        return True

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
    return next((each.line for each in statements(text) if each.defines(keys)), 1)
