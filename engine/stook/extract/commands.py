"""Running other programs on a file: no shell, and within the time and size limits."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from stook.extract.content import Content
from stook.extract.decoding import decode
from stook.extract.model import Command, Unreadable
from stook.extract.reading import Reading

PLACEHOLDER = "{file}"


def read_with(command: Command, content: Content, out: Reading) -> None:
    import shutil

    with tempfile.TemporaryDirectory(prefix="stook-") as folder:
        # The program never sees the real name, which could pass for an option or a URL.
        suffix = content.extension if re.fullmatch(r"[a-z0-9]{1,16}", content.extension) else "bin"
        copy = Path(folder, f"input.{suffix}")
        with copy.open("wb") as file:
            shutil.copyfileobj(content.open(), file)
        arguments = [argument.replace(PLACEHOLDER, str(copy)) for argument in command.command]
        named = any(PLACEHOLDER in argument for argument in command.command)
        out.depends_on(f"program={command.command[0]}")
        with open(os.devnull if named else copy, "rb") as stdin:
            text = decode(run(arguments, stdin, out), out.options.encoding)
    if command.output == "html":
        from stook.extract.html import read_page

        read_page(text, out)
    else:
        out.write(text)


def run(
    arguments: Sequence[str], stdin: IO[bytes], out: Reading, env: Mapping[str, str] | None = None
) -> bytes:
    """What the program printed. If it fails or is stopped, that comes with a warning."""
    program, most = Path(arguments[0]).name, 2 * out.options.limits.text
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            process = subprocess.Popen(
                arguments, stdin=stdin, stdout=stdout, stderr=stderr, env=env
            )
        except OSError as error:
            detail = f"the program {arguments[0]} cannot be run ({error.strerror})"
            raise Unreadable("missing-tool", detail, "install it") from None
        try:
            began = time.monotonic()
            while process.poll() is None:
                if out.seconds_left < 0:
                    out.warn("failed", f"{program} was stopped at the time limit")
                    break
                if max(os.fstat(file.fileno()).st_size for file in (stdout, stderr)) > most:
                    break
                time.sleep(min(0.02, 0.0005 + (time.monotonic() - began) / 20))
        finally:
            failed = process.returncode
            if failed is None:
                _kill(process.pid)
            process.wait()
        if max(file.seek(0, os.SEEK_END) for file in (stdout, stderr)) > most:
            out.warn("truncated", f"{program} printed more than the limit of {most:,} bytes")
        elif failed:
            stderr.seek(max(0, stderr.tell() - 300))
            said = stderr.read().decode(errors="replace").strip()
            out.warn("failed", f"{program} ended with status {failed}" + (said and f": {said}"))
        stdout.seek(0)
        return stdout.read(most)


def _kill(process: int) -> None:
    """With all that it started. It has no process group of its own, so as to die with a worker."""
    with contextlib.suppress(OSError):
        os.kill(process, signal.SIGSTOP)
        for status in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError, IndexError):
                if int(status.read_bytes().rpartition(b")")[2].split()[1]) == process:
                    _kill(int(status.parent.name))
    with contextlib.suppress(OSError):
        os.kill(process, signal.SIGKILL)
