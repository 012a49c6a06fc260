"""Tidying the properties that files state about themselves."""

import re
from datetime import UTC, datetime

from stook.extract.model import Value

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufeff]")
_PDF_DATE = re.compile(r"(?:D:)?(\d{4}(?:\d\d){0,5})(?:Z.*|([+-]\d\d)'?(\d\d)?'?)?")
_JUNK_TITLE = re.compile(
    r"""
      microsoft\ (office\ )?(word|excel|powerpoint|visio)(\ -\ .*|\ document)?
    | \(?(untitled|unnamed|unknown|unspecified|anonymous|no\ (slide\ )?title|none|null|unbenannt
         |sans\ (titre|nom)|sin\ título|senza\ titolo|naamloos|無題|无标题)
      ([ _-]*(document|page|presentation|spreadsheet|dokument))?[ _-]*\d*\)?
    | (new\ )?(document[oi]?|dokument|doc|slide|folie|diapositiv[ea]|dia|слайд|スライド|幻灯片|book
         |workbook|mappe|classeur|sheet|pr[eéä]sentation|page|title|titel|layout)\ ?\d{0,2}
    | (pr[eé]senta\w+\ (de\ |di\ |do\ |standard\ di\ )?|презентация\ )powerpoint
    | powerpoint[ -](pr[eä]sentati\w+|プレゼンテーション|演示文稿)
    | (\S+|([a-z]:|\\)\\.*)\.(doc[xm]?|xls[xm]?|pptx?|od[tsp]|rtf|pdf|dvi|tex|e?ps|indd|qx[dp]|tmp)
    | [\W_]*
    """,
    re.IGNORECASE | re.VERBOSE,
)


def valid_unicode(text: str) -> str:
    """Join surrogate pairs, and replace lone ones: they cannot be stored."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def one_line(text: str) -> str:
    return " ".join(_CONTROLS.sub(" ", valid_unicode(text)).split())


def is_junk_title(title: str) -> bool:
    return _JUNK_TITLE.fullmatch(title) is not None


def to_date(value: Value) -> datetime | None:
    """From a datetime, or the ISO, PDF or mail way of writing one. Placeholders give None."""
    try:
        moment = _parse_date(value.strip()) if isinstance(value, str) else value
        if not isinstance(moment, datetime):
            return None
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        return moment if 1900 < moment.year < 2200 and moment.timestamp() != 0 else None
    except (ValueError, OverflowError):
        return None


def _parse_date(text: str) -> datetime:
    if match := _PDF_DATE.fullmatch(text):
        digits = match[1] + "0101000000"[len(match[1]) - 4 :]
        text = f"{digits[:8]}T{digits[8:]}{match[2] or '+00'}{match[3] or '00'}"
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        from email.utils import parsedate_to_datetime

        return parsedate_to_datetime(text)
