"""What the readers of all servers' configurations collect."""

import os
import re
from pathlib import Path
from urllib.parse import quote


class Findings:
    def __init__(self, host: str) -> None:
        self._host = host
        self.roots: dict[str, str] = {}
        """The public address for each local one."""
        self.skipped: list[str] = []
        """A sentence for each root that has no one address, and each file that was not read."""

    def site(self, names: list[str], port: str, secure: bool) -> str:
        """The origin for the first name that is no pattern."""
        plain = (name.removeprefix(".") for name in names)
        name = next((n for n in plain if re.fullmatch(r"[^\W_][\w.-]*", n)), self._host)
        default = port == ("443" if secure else "80")
        return f"http{'s' * secure}://{name.lower()}{'' if default else ':' + port}"

    def serve(self, folder: Path, site: str, path: str) -> None:
        """A folder that is served twice keeps its first address, unless a later one has TLS."""
        if "$" in f"{folder}{path}" or "\0" in str(folder):
            self.skipped.append(f"{folder} depends on a variable")
            return
        slash = "" if folder.is_file() else "/"
        local = Path(os.path.realpath(folder)).as_uri().removesuffix("/") + slash
        public = site + quote(path.removesuffix("/"), errors="surrogateescape") + slash
        if local not in self.roots or (site[:6], self.roots[local][:5]) == ("https:", "http:"):
            self.roots[local] = public
