"""Apache's DocumentRoot and Alias."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from stook_server.causes import cause_of
from stook_server.virtual_roots.model import Findings

_WORD = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'|(\S+)""")


class _Host(msgspec.Struct):
    port: str | None = None
    name: str | None = None
    secure: bool = False
    root: str | None = None
    aliases: list[tuple[str, str]] = []


class _Reader:
    def __init__(self, path: Path, findings: Findings) -> None:
        self.base = path.parent
        self._findings = findings
        self._variables = dict(os.environ)
        self._read: set[str] = set()

    def directives(self, path: Path) -> Iterator[list[str]]:
        """Each with its name in lower case, through the files that are included."""
        if (real := os.path.realpath(path)) in self._read:
            return
        self._read.add(real)
        for line in path.read_text("utf-8-sig", "surrogateescape").replace("\\\n", "").split("\n"):
            line = re.sub(r"\$\{(\w+)\}", lambda v: self._variables.get(v[1], v[0]), line.strip())
            line = line.removesuffix(">") if line.startswith("<") else line
            words = ["".join(word).replace('\\"', '"') for word in _WORD.findall(line)]
            match words and [words[0].lower(), *words[1:]]:
                case ["serverroot", folder]:
                    self.base = Path(folder)
                case ["define", name, value]:
                    self._variables[name] = value
                case ["include" | "includeoptional", pattern]:
                    yield from self._include(pattern)
                case [name, *arguments]:
                    yield [name, *arguments]

    def _include(self, pattern: str) -> Iterator[list[str]]:
        for name in sorted(glob.glob(pattern, root_dir=self.base)):
            found = self.base / name
            for path in sorted(found.rglob("*")) if found.is_dir() else [found]:
                try:
                    yield from self.directives(path) if path.is_file() else ()
                except OSError as error:
                    self._findings.skipped.append(f"{path}: {cause_of(error)}")


def read(path: Path, findings: Findings) -> None:
    reader, main = _Reader(path, findings), _Host()
    hosts, host, location = [], main, None
    for directive in reader.directives(path):
        match directive:
            case ["<virtualhost", address, *_]:
                hosts.append(host := _Host(port=_port(address)))
            case ["</virtualhost"]:
                host = main
            case ["<location", prefix]:
                location = prefix
            case ["</location"]:
                location = None
            case ["listen", address, *_]:
                main.port = main.port or _port(address)
            case ["servername", name]:
                host.name = name
            case ["sslengine", switch]:
                host.secure = switch.lower() == "on"
            case ["documentroot", folder]:
                host.root = folder
            case ["alias", prefix, folder]:
                host.aliases.append((prefix, folder))
            case ["alias", folder] if location:
                host.aliases.append((location, folder))
            case ["aliasmatch" | "virtualdocumentroot", pattern, *_]:
                findings.skipped.append(f"{pattern} is a pattern")
    for host in [*hosts, main]:
        scheme, _, name = (host.name or main.name or "").rpartition("://")
        name, _, stated = name.partition(":")
        secure = host.secure or scheme == "https" or (stated or host.port) == "443"
        port = (host.name and stated) or (not scheme and (host.port or main.port))
        site = findings.site([name], port or ("443" if secure else "80"), secure)
        root = host.root or main.root
        for prefix, folder in [*([("/", root)] if root else []), *host.aliases, *main.aliases]:
            findings.serve(reader.base / folder, site, prefix)


def _port(address: str) -> str | None:
    port = address.rpartition(":")[2]
    return port if port.isdigit() else None
