"""nginx's `root` and `alias`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stook.errors import UsageError
from stook_server.virtual_roots.model import Findings

Block = list[dict[str, Any]]


def read(path: Path, findings: Findings) -> None:
    import crossplane

    try:
        parsed = crossplane.parse(str(path), combine=True, check_ctx=False, check_args=False)
    except (RecursionError, UnicodeError):
        raise UsageError(f"{path} includes itself, or is not UTF-8") from None
    top: Block = parsed["config"][0]["parsed"]
    problems = [str(error["error"]) for error in parsed["errors"]]
    if problems and not top:
        raise UsageError(f"cannot read {path}: {problems[0]}")
    findings.skipped += problems
    for http in [each.get("block", []) for each in _named(top, "http")] or [top]:
        for server in (each.get("block", []) for each in _named(http, "server")):
            if not any(_named(server, "return")):
                root = _first(server, "root") or _first(http, "root")
                _location(server, "/", root, _site(server, findings), path.parent, findings, True)


def _named(block: Block, name: str) -> Iterator[dict[str, Any]]:
    return (each for each in block if each["directive"] == name)


def _first(block: Block, name: str) -> str | None:
    return next((each["args"][0] for each in _named(block, name) if each["args"]), None)


def _site(server: Block, findings: Findings) -> str:
    listens = [each["args"] for each in _named(server, "listen") if each["args"]]
    address, *flags = max(listens, key=lambda args: "ssl" in args, default=["80"])
    port = address.rpartition(":")[2]
    names = [name for each in _named(server, "server_name") for name in each["args"]]
    return findings.site(names, port if port.isdigit() else "80", "ssl" in flags)


def _location(
    block: Block, path: str, root: str | None, site: str, base: Path, findings: Findings, own: bool
) -> None:
    """`own`: its `root` is not that of the block around it."""
    inner = [each for each in _named(block, "location") if each["args"]]
    if alias := _first(block, "alias"):
        findings.serve(base / alias, site, path)
    elif root and own and not any(e["args"][-1] == path and _has_root(e) for e in inner):
        findings.serve(base / root / path.lstrip("/"), site, path)
    for location in inner:
        *modifier, prefix = location["args"]
        content: Block = location.get("block", [])
        if any(_named(content, "internal")) or modifier == ["="]:
            continue
        if modifier in ([], ["^~"]) and prefix.startswith("/"):
            theirs = _first(content, "root")
            _location(content, prefix, theirs or root, site, base, findings, bool(theirs))
        elif _has_root(location):
            findings.skipped.append(f"the location {' '.join(location['args'])} is a pattern")


def _has_root(location: dict[str, Any]) -> bool:
    return any(each["directive"] in ("root", "alias") for each in location.get("block", []))
