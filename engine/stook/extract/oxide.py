"""The office-oxide library, which reads the cells of Excel's formats as they are displayed."""

import re
from typing import Literal

import office_oxide

from stook.extract.model import Unreadable
from stook.extract.reading import Reading

_PRINT_FIELD = re.compile(r"&\[(?:Pages?|Date|Time|File|Tab|Path|Picture)\]")
_EMPTY_CELLS = re.compile(r"\t\t+")
_CUT = re.compile(r"\n?\[[^\[\]\n]*truncated[^\[\]\n]*\]\s*\Z")


def write_text(data: bytes, format: Literal["xls", "xlsx"], out: Reading) -> None:
    try:
        text = office_oxide.Document.from_bytes(data, format).plain_text()
    except office_oxide.OfficeOxideError as error:
        if "encrypted" in str(error):
            raise Unreadable.encrypted() from None
        raise
    if cut := _CUT.search(text, max(0, len(text) - 500)):
        out.warn("truncated", f"not all of it could be read: {cut[0].strip()[1:-1]}")
        text = text[: cut.start()]
    out.write(_EMPTY_CELLS.sub("\t", _PRINT_FIELD.sub("", text)))
