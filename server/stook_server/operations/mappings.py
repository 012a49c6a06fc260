"""Server name mappings."""

import socket
from pathlib import Path

import msgspec

from stook.errors import Error
from stook_server.home import Home
from stook_server.operations import searching
from stook_server.settings.editor import edit_settings
from stook_server.virtual_roots import virtual_roots


class Derived(msgspec.Struct):
    added: list[dict[str, str]] = []
    skipped: list[str] = []


def derive_mappings(
    home: Home, configuration: Path, *, host: str | None = None, save: bool = True
) -> Derived:
    """Map each folder that a web server serves to its address, unless it has a mapping."""
    findings = virtual_roots(configuration, host or socket.gethostname())
    if not findings.roots and not findings.skipped:
        raise Error(f"{configuration} has no root, alias, DocumentRoot or Alias for a site")
    derived = Derived(skipped=findings.skipped)
    with edit_settings(home) as draft:
        known = {mapping.from_: mapping.to for mapping in draft.settings.mappings}
        for local in sorted(findings.roots, reverse=True):  # a folder before those above it
            if local not in known:
                derived.added.append({"from": local, "to": findings.roots[local]})
            elif known[local] != findings.roots[local]:
                derived.skipped.append(f"{local} is mapped to {known[local]} already")
        if save:
            draft.append("mappings", derived.added)
    if save:
        searching.apply_settings(home)
    return derived
