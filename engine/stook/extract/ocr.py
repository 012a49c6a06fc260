"""Reading pictures and scanned pages with the Tesseract program."""

import functools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable

from stook.extract import commands
from stook.extract.content import Content
from stook.extract.reading import Reading

PROGRAM = "tesseract"


def read_image(content: Content, out: Reading) -> None:
    out.depends_on("ocr")
    if out.options.ocr:
        recognise(lambda: content.data, out)
    else:
        warn_off("it is a picture", out)


def warn_off(detail: str, out: Reading) -> None:
    out.warn("no-text", f"{detail}, and OCR is off", "set `ocr = true` on the source in stook.toml")


def languages() -> frozenset[str] | None:
    """Those that are installed; None if Tesseract is not."""
    path = shutil.which(PROGRAM)
    return _languages(path) if path else None


def recognise(picture: Callable[[], bytes], out: Reading) -> None:
    """`picture` must give a known format: Tesseract takes anything else for a list of files."""
    installed, wanted = languages(), out.options.ocr_languages
    if installed is None:
        remedy = "install it, for example with `apt install tesseract-ocr`"
        out.warn("missing-tool", "OCR is on, but Tesseract is not installed", remedy)
    elif missing := [language for language in wanted if language not in installed]:
        remedy = f"install it, for example with `apt install tesseract-ocr-{missing[0]}`"
        out.warn("missing-tool", f"Tesseract has no data for the language {missing[0]}", remedy)
    elif not out.count_ocr_page():
        limit = out.options.limits.ocr_pages
        out.warn("truncated", f"OCR stopped at the limit of {limit:,} pages", "split the file")
    else:
        with tempfile.TemporaryFile() as file:
            file.write(picture())
            file.seek(0)
            # Turning sideways and upside-down pages needs the orientation data.
            mode = "1" if "osd" in installed else "3"
            arguments = [PROGRAM, "stdin", "stdout", "-l", "+".join(wanted), "--psm", mode]
            text = commands.run(arguments, file, out, {**os.environ, "OMP_THREAD_LIMIT": "1"})
        out.write(text.decode(errors="replace").replace("\f", "\n").strip())


@functools.cache
def _languages(path: str) -> frozenset[str]:
    listing = subprocess.run([path, "--list-langs"], capture_output=True, text=True, check=False)
    return frozenset(listing.stdout.splitlines()[1:])
