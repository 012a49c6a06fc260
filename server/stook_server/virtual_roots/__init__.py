"""Reads from a web server's configuration which folders it serves, and at which addresses."""

import re
from pathlib import Path

from stook_server.virtual_roots import apache, nginx
from stook_server.virtual_roots.model import Findings

_NGINX = re.compile(r"^\s*(http|server|location|events)\b[^#\n]*\{|^\s*\w+\s[^#\n]*;\s*$", re.M)


def virtual_roots(path: Path, host: str) -> Findings:
    """Of an nginx or Apache file and those that it includes. `host` serves for nameless sites."""
    findings = Findings(host)
    text = path.read_text("utf-8-sig", "replace")
    is_nginx = _NGINX.search(text) and not re.search(r"^\s*</\w+>", text, re.M)
    (nginx if is_nginx else apache).read(path.absolute(), findings)
    return findings
