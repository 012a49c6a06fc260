"""A million passages of technical English, cut from Debian 12's documentation packages."""

import gzip
import re
import subprocess
import tarfile
import unicodedata
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import mmh3
import msgspec
from selectolax.lexbor import LexborHTMLParser

from bench.files import BenchError, progress, run

PACKAGES = """
    anarchism casacore-doc cppreference-doc-en-html crystal-doc db5.3-doc dcmtk-doc derby-doc
    dict-gcide dpdk-doc fp-docs-3.2.2 gap-doc ghc-doc gnuradio-doc lazarus-doc-2.2
    libapache-poi-java-doc libboost1.81-doc libfastutil-java-doc libglib2.0-doc libgtk-3-doc
    libpcl-doc libstdc++-12-doc linux-doc-6.1 openjdk-17-doc openscenegraph-doc petsc3.18-doc
    postfix-doc postgresql-doc-15 python-pandas-doc python-scipy-doc python-sympy-doc python3.11-doc
    qtbase5-doc-html rust-doc sagemath-doc scala-doc twisted-doc
""".split()  # noqa: SIM905
WANTED = re.compile(r"\.(html?|pod|dict\.dz)$")
SKIPPED = re.compile(r"/(src|_modules|_sources|translations|class-use)/|/genindex|/doc-index")
NOT_ASCII = re.compile(r"[^\x00-\x7f]")
PAGE_FURNITURE = ["script", "style", "nav", "header", "footer", "noscript", "svg"]
PASSAGE_WORDS = 100
FEWEST_WORDS = 20
LONGEST_WORD = 80


class Passage(msgspec.Struct, gc=False):
    url: str
    body: str


def download(folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    if missing := [name for name in PACKAGES if not any(folder.glob(f"{name}_*.deb"))]:
        run(
            ["apt-get", "download", *missing],
            f"cannot get the corpus. Run `apt-get update` on Debian 12, or put its packages "
            f"in {folder}",
            cwd=folder,
        )
    return [max(folder.glob(f"{name}_*.deb")) for name in PACKAGES]


def passages(archives: list[Path]) -> Iterator[Passage]:
    with ProcessPoolExecutor() as pool:
        names = [archive.name.partition("_")[0] for archive in archives]
        yield from numbered(zip(names, pool.map(_bodies, archives), strict=True))


def numbered(packages: Iterable[tuple[str, list[str]]]) -> Iterator[Passage]:
    """Each body once. stook searches a url's last segment, so no query word may stand there."""
    seen: set[int] = set()
    for package, bodies in packages:
        for body in bodies:
            if (digest := mmh3.hash128(body)) not in seen:
                yield Passage(
                    f"https://bench.invalid/{package}/?{len(seen):07}", without_marks(body)
                )
                seen.add(digest)
        progress(f"  {package}: {len(seen):,} passages so far")


def without_marks(body: str) -> str:
    """A combining mark or invisible joiner is part of a word to stook and ends it for the peers."""

    def spaced(found: re.Match[str]) -> str:
        return " " if unicodedata.category(found[0]) in ("Mn", "Mc", "Me", "Cf") else found[0]

    return NOT_ASCII.sub(spaced, body)


def text_of(name: str, content: bytes) -> str:
    if name.endswith(".dz"):
        content = gzip.decompress(content)
    text = content.decode(errors="replace")
    if not name.endswith((".html", ".htm")):
        return text
    page = LexborHTMLParser(text)
    page.strip_tags(PAGE_FURNITURE)
    main = page.css_first("main, [role=main]") or page.body
    return main.text(separator=" ") if main else ""


def cut(text: str) -> list[str]:
    words = [word for word in text.split() if len(word) <= LONGEST_WORD]
    starts = range(0, len(words) - FEWEST_WORDS + 1, PASSAGE_WORDS)
    return [" ".join(words[start : start + PASSAGE_WORDS]) for start in starts]


def _bodies(archive: Path) -> list[str]:
    bodies = []
    command = ["dpkg-deb", "--fsys-tarfile", str(archive)]
    try:
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE) as unpacker,
            tarfile.open(fileobj=unpacker.stdout, mode="r|") as members,
        ):
            for member in members:
                if (
                    member.isfile()
                    and WANTED.search(member.name)
                    and not SKIPPED.search(member.name)
                ):
                    bodies += cut(text_of(member.name, members.extractfile(member).read()))
    except (OSError, tarfile.TarError) as error:
        raise BenchError(f"cannot unpack {archive}: {error}") from error
    return bodies
