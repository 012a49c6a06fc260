"""Generated documents in every format, for benchmarks and tests.

MAKERS["docx"]("A title", ["A paragraph.", "Another."]) -> bytes
write_folder(Path("/tmp/mixed"), 2000)
"""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from bench.documents import binary, mail, paged, plain, zipped

Maker = Callable[[str, Sequence[str]], bytes]

MAKERS: dict[str, Maker] = {
    "txt": plain.txt,
    "py": plain.source,
    "md": plain.markdown,
    "csv": plain.table,
    "json": plain.records,
    "xml": plain.xml,
    "html": plain.html,
    "rtf": paged.rtf,
    "pdf": paged.pdf,
    "docx": zipped.docx,
    "xlsx": zipped.xlsx,
    "pptx": zipped.pptx,
    "odt": zipped.odt,
    "ods": zipped.ods,
    "odp": zipped.odp,
    "epub": zipped.epub,
    "doc": binary.doc,
    "xls": binary.xls,
    "ppt": binary.ppt,
    "eml": mail.eml,
    "mbox": mail.mbox,
    "msg": mail.msg,
    "zip": zipped.archive,
    "tar.gz": zipped.tarball,
}
# Roughly what an office share holds, as weights.
MIX = {"pdf": 20, "docx": 20, "xlsx": 10, "pptx": 5, "odt": 5, "html": 10, "txt": 15, "eml": 10}
MIX |= {"rtf": 2, "csv": 3}

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]


def generate(extension: str, count: int, seed: int = 1, words: int = 1500) -> Iterator[bytes]:
    """Documents of `words` words on average, drawn from a Zipf vocabulary."""
    chance = random.Random(seed)
    vocabulary = ["".join(chance.choices(_SYLLABLES, k=2 + rank % 3)) for rank in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def sentence(length: int) -> str:
        return " ".join(chance.choices(vocabulary, cum_weights=weights, k=length)).capitalize()

    for _ in range(count):
        paragraphs = [f"{sentence(50)}." for _ in range(chance.randint(1, max(1, words // 25)))]
        yield MAKERS[extension](sentence(4), paragraphs)


def write_folder(folder: Path, count: int, mix: Mapping[str, int] = MIX, seed: int = 1) -> None:
    """About `count` files, 100 to a subfolder."""
    for extension, weight in mix.items():
        share = round(count * weight / sum(mix.values()))
        for number, data in enumerate(generate(extension, share, seed)):
            path = folder / f"{extension}-{number // 100}" / f"file-{number}.{extension}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
