"""Reads stook.toml, and says on which line it is wrong."""

import re
from pathlib import Path
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec

from stook.errors import UsageError
from stook_server.names import nearest
from stook_server.settings.model import Settings

Keys = tuple[str, ...]


class SettingsError(UsageError):
    """stook.toml is wrong. `keys` lead to the setting at fault, if there is one."""

    def __init__(self, path: Path, line: int, cause: str, keys: Keys = ()) -> None:
        super().__init__(f"{path}, line {line}: {cause}")
        self.line = line
        self.cause = cause
        self.keys = keys


class _Fault(Exception):
    def __init__(self, keys: Keys, cause: str) -> None:
        self.keys = keys
        self.cause = cause


def read_settings(path: Path) -> Settings:
    return parse_settings(read_text(path), path)


def read_text(path: Path) -> str:
    """The file's text, with its own line ends and no byte order mark. Empty if there is none."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        if path.is_symlink():
            raise  # settings that are out of reach are not the same as none
        return ""
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SettingsError(path, line, "this is not UTF-8; save the file as UTF-8") from None


def parse_settings(text: str, path: Path) -> Settings:
    if not text:
        return Settings()
    import tomllib

    try:
        settings: Settings = _convert(tomllib.loads(text), Settings, ())
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(str(error), text, path) from None
    except RecursionError:
        raise UsageError(f"{path}: its lists or tables are nested too deeply") from None
    except _Fault as fault:
        from stook_server.settings.lines import line_of

        raise SettingsError(path, line_of(fault.keys, text), fault.cause, fault.keys) from None
    return settings


def _syntax_error(message: str, text: str, path: Path) -> SettingsError:
    cause, _, place = message.rpartition(" (at ")
    lines = text.rstrip().split("\n")
    number = int(found[1]) if (found := re.match(r"line (\d+)", place)) else len(lines)
    cause = f"this is not valid TOML: {cause[:1].lower()}{cause[1:]}"
    line = lines[min(number, len(lines)) - 1]
    if "\xa0" in line:
        cause += "; the line has a no-break space"
    elif "\\" in line:
        cause += "; put text that has backslashes in 'single quotes'"
    elif "invalid value" in cause:
        cause += '; text goes in "straight quotes", and true and false are in lower case'
    return SettingsError(path, number, cause)


def _convert(value: object, kind: Any, keys: Keys) -> Any:
    if get_origin(kind) is Union:  # with None, which TOML cannot spell
        kind = get_args(kind)[0]
    if get_origin(kind) is Annotated:
        return _setting(value, kind, keys)
    if not isinstance(value, dict):
        header = _header(keys[:1], Settings.__annotations__[keys[0]])
        raise _Fault(keys, f"{keys[-1]} must be a table, or in one, that starts with {header}")
    if _is_named(kind):
        name_kind, table_kind = get_args(kind)
        return {
            _setting(name, name_kind, (*keys, name)): _convert(table, table_kind, (*keys, name))
            for name, table in value.items()
        }
    return _table(value, kind, keys)


def _table(table: dict[str, object], kind: Any, keys: Keys) -> object:
    kinds = kind.__annotations__
    values = {}
    for key, value in table.items():
        if key not in kinds:
            place = f" in {_header(keys)}" if keys else ""
            cause = f"unknown key {key!r}{place}; the nearest known key is {nearest(key, kinds)!r}"
            raise _Fault((*keys, key), cause + _home_of(key))
        values[key] = _convert(value, kinds[key], (*keys, key))
    try:
        return kind(**values)
    except UsageError as error:
        raise _Fault(keys, f"{_header(keys)} {error}") from None
    except TypeError:
        required = (field.name for field in msgspec.structs.fields(kind) if field.required)
        missing = next(name for name in required if name not in values)
        raise _Fault(keys, f"{_header(keys)} needs the key {missing!r}") from None


def _setting(value: object, kind: Any, keys: Keys) -> object:
    meta = get_args(kind)[1]
    try:
        read = meta.extra["read"]
        setting = msgspec.convert(read(value) if read and isinstance(value, str) else value, kind)
        if check := meta.extra["check"]:
            for item in setting if isinstance(setting, tuple) else [setting]:
                check(item)
    except msgspec.ValidationError:
        given = msgspec.json.encode(value).decode()
        given = str(value) if given == "null" else given  # inf and nan
        raise _Fault(keys, f"{keys[-1]} must be {meta.description}, not {given:.60}") from None
    except UsageError as error:
        raise _Fault(keys, str(error)) from None
    return setting


def _is_named(kind: object) -> bool:
    """Whether it is a set of tables with names of the user's choosing."""
    origin: object = get_origin(kind)
    return origin is dict


def _header(keys: Keys, kind: Any = object) -> str:
    return f"[{'.'.join(keys)}{'.NAME' if _is_named(kind) else ''}]"


def _home_of(key: str) -> str:
    """A pointer to the table that does have `key`."""
    for name, kind in Settings.__annotations__.items():
        table = get_args(kind)[1] if _is_named(kind) else kind
        if key in table.__annotations__:
            return f", and {key!r} belongs in {_header((name,), kind)}"
    return ""
