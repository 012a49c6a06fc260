"""Short strings that record what a file was read with, to tell when it must be read again.

A recipe has one step for each kind of file met: `format:extension:type:needs:stamp`. The stamp is
a hash of all that decides such a file's text. A step is stale when its stamp comes out otherwise.
"""

import functools
import glob
import importlib.util
import shutil
import sys
import zlib
from urllib.parse import quote, unquote

from stook.extract.model import Command, Options
from stook.extract.registry import installed

VERSION = 2  # of what all readers share


def step(found: str, extension: str, media_type: str, needs: str, options: Options) -> str:
    """`needs` has what this file turned out to depend on, with commas between."""
    # Programs and modules can be installed while this process runs.
    unsettled = "program=" in needs or "module=" in needs or (options.ocr and "ocr" in needs)
    return (_step if unsettled else _settled_step)(found, extension, media_type, needs, options)


def _step(found: str, extension: str, media_type: str, needs: str, options: Options) -> str:
    registry = installed()
    facts: list[object] = [VERSION]
    if format := registry.formats.get(found):
        reader = registry.choose(format, extension, media_type, options)
        facts.append(registry.rivals(format))
        if isinstance(reader, Command):
            facts += [reader.command, reader.output, reader.version]
        else:
            facts += [reader.name, reader.version, *(getattr(options, use) for use in reader.uses)]
    facts += [_state(need, options) for need in needs.split(",") if need]
    fields = (
        quote(field, ",=/", errors="replace") for field in (found, extension, media_type, needs)
    )
    return f"{':'.join(fields)}:{zlib.crc32(ascii(facts).encode()):08x}"


_settled_step = functools.lru_cache(maxsize=4096)(_step)


def is_stale(recipe: str, options: Options) -> bool:
    """Whether reading the file again could give something else. An empty recipe is stale."""
    for recorded in recipe.split(" "):
        if recorded.count(":") != 4:
            return True
        found, extension, media_type, needs, _ = map(unquote, recorded.split(":"))
        if _step(found, extension, media_type, needs, options) != recorded:
            return True
    return False


def fingerprint(options: Options) -> str:
    """While this stays the same, no recipe becomes stale."""
    formats = [(format.name, format.version) for format in installed().formats.values()]
    needs = ["ocr", *(f"program={each.command[0]}" for each in options.commands)]
    # These names hold each package's version. A folder's time would also move with its bytecode.
    packages = sorted(name for folder in sys.path for name in glob.glob("*-info", root_dir=folder))
    facts = [VERSION, formats, options, packages, [_state(need, options) for need in needs]]
    return f"{zlib.crc32(ascii(facts).encode()):08x}"


def _state(need: str, options: Options) -> object:
    kind, _, name = need.partition("=")
    if kind == "module":
        return importlib.util.find_spec(name) is not None
    if kind == "program":
        return shutil.which(name) is not None
    if kind == "format":
        return getattr(installed().formats.get(name), "version", None)
    if kind == "ocr" and options.ocr:
        from stook.extract.ocr import languages

        return [(language, language in (languages() or ())) for language in options.ocr_languages]
    return getattr(options, kind, None)
