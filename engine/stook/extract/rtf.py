"""Rich Text Format."""

import contextlib
import re
import struct
from dataclasses import dataclass, field
from datetime import datetime

from stook.extract import pictures
from stook.extract.content import Content
from stook.extract.decoding import FONT_CODE_PAGES, code_page
from stook.extract.fields import field_targets
from stook.extract.reading import Reading
from stook.extract.signatures import OLE

_SYMBOLS = {
    **dict.fromkeys((b"par", b"line", b"row", b"page", b"sect", b"column", b"nestrow"), "\n"),
    **dict.fromkeys((b"tab", b"cell", b"nestcell"), "\t"),
    **dict.fromkeys((b"emspace", b"enspace", b"qmspace", b"~"), " "),
    b"emdash": "—",
    b"endash": "–",
    b"bullet": "•",
    b"_": "-",
    b"\n": "\n",
    b"\r": "\n",
    b"lquote": "‘",
    b"rquote": "’",
    b"ldblquote": "“",
    b"rdblquote": "”",
    b"zwnj": "\u200c",
    b"zwj": "\u200d",
}
_ASIDES = frozenset(
    b"header headerl headerr headerf footer footerl footerr footerf footnote annotation shptxt "
    b"dptxbxtext".split()
)
_FIELDS = {
    **{name.encode(): name for name in ("title", "subject", "author", "keywords", "category")},
    b"company": "company",
    b"manager": "manager",
    b"doccomm": "description",
    b"operator": "last-modified-by",
    b"creatim": "created",
    b"revtim": "modified",
}
_CAPTURED = frozenset((*_FIELDS, b"sn", b"sv", b"propname", b"staticval"))
# Their own text is not shown, but groups inside them may be.
_QUIET = frozenset(b"info fonttbl pict shpinst picprop shppict userprops do upr".split())
_SKIPPED = frozenset(
    b"colortbl stylesheet fldinst nonshppict shprslt listtable listoverridetable revtbl xe tc "
    b"pntxta pntxtb filetbl template".split()
)
_PICTURES = {b"pngblip": "png", b"jpegblip": "jpg", b"emfblip": "emf", b"wmetafile": "wmf"}
_PICTURES |= {b"dibitmap": "dib"}
_TIME_PARTS = (b"yr", b"mo", b"dy", b"hr", b"min")
_CODE_PAGES = {b"mac": 10000, b"pc": 437, b"pca": 850}
_STATE = (
    b"u uc f deff fcharset cpg ansicpg bin v deleted plain ud objdata nofpages moveFrom".split()
)
_KNOWN = frozenset(
    (*_SYMBOLS, *_ASIDES, *_CAPTURED, *_QUIET, *_SKIPPED, *_TIME_PARTS, *_CODE_PAGES, *_STATE)
).union(_PICTURES)
_WORDS = b"|".join(sorted(word for word in _KNOWN if word.isalpha()))
# Most of a file is formatting. It is passed over by the pattern, and never reaches the loop.
_TOKEN = re.compile(
    rb"(?:\\(?!(?:" + _WORDS + rb")(?![a-zA-Z]))[a-zA-Z]++(?:-?\d++)?+ ?+|[\r\n])*+"
    rb"(?:([^\\{}\r\n]++)|\\([a-zA-Z]++)(-?\d{1,10})? ?|((?:\\'[0-9a-fA-F]{2})++)"
    rb"|\\\*\s*+(?=\\([a-zA-Z]++))|\\(.)|([{}])|\\?\Z)",
    re.DOTALL,
)
_GROUP_MARKS = re.compile(rb"[{}]|\\(?:bin(\d+) ?|[{}\\])")


@dataclass(slots=True)
class _Group:
    sink: list[str] | None
    """Where its text goes; None if nowhere."""
    codec: str | None = None
    stand_ins: int = 1
    """How many characters follow each Unicode one, for readers that do not know it."""
    hidden: bool = False
    deleted: bool = False
    capture: bytes = b""
    time: dict[bytes, int] | None = field(default=None)
    picture: tuple[str, int] | None = None
    """Its extension, and where the rest of its group starts."""


def read(content: Content, out: Reading) -> None:
    read_markup(content.data, out)
    if links := out.links():
        links.targets += field_targets(content.data.decode("latin-1"))


def read_markup(data: bytes, out: Reading) -> None:
    _Parser(data, out).run()


def _binary(group: bytes) -> bytes:
    """The data that ends a group, after its settings: as it is, or in hexadecimal digits."""
    if raw := re.search(rb"\\bin\d+ ?", group[:4096]):
        return group[raw.end() :]
    digits = group[max(group.rfind(b"}") + 1, group.rfind(b"\\")) :]
    digits = re.sub(rb"\A\\[a-z]+-?\d*", b"", digits, count=1)
    return bytes.fromhex(digits.translate(None, b" \t\r\n").decode())


class _Parser:
    def __init__(self, data: bytes, out: Reading) -> None:
        self._data = data
        self._out = out
        self._at = self._taken = 0
        self._body: list[str] = []
        self._asides: list[list[str]] = []
        self._pictures: list[tuple[bytes, str]] = []
        self._group = _Group(self._body)
        self._outer: list[_Group] = []
        self._pending = bytearray()  # decoded together, as a character may take two bytes
        self._owed = 0  # stand-in characters still to be dropped
        self._codec = "cp1252"
        self._fonts: dict[int, str] = {}
        self._font = self._default_font = 0
        self._name = ""  # of the shape's or the user's property whose value comes next

    def run(self) -> None:
        data, match = self._data, _TOKEN.match
        while (token := match(data, self._at)) and token.lastindex:
            self._at = token.end()
            text, word, number, escapes, optional, symbol, brace = token.groups()
            if text or escapes or (symbol and symbol in b"\\{}"):
                self._add(text or symbol or bytes.fromhex(escapes.replace(b"\\'", b"").decode()))
                continue
            if self._pending:
                self._flush()
            if word:
                self._control(word, int(number) if number else None)
            elif brace == b"{":
                group = self._group
                self._outer.append(group)
                self._group = _Group(
                    group.sink, group.codec, group.stand_ins, group.hidden, group.deleted
                )
                self._owed = 0
            elif brace:
                self._close()
                if not self._outer and not data[self._at :].lstrip().startswith((b"{", b"\\")):
                    break
            elif optional:
                if optional not in _KNOWN and optional not in (b"moveTo", b"listtext"):
                    self._skip_group()
            elif symbol in _SYMBOLS:
                self._emit(_SYMBOLS[symbol])
        self._flush()
        if self._outer:
            self._out.warn("damaged", "it ends in the middle, so some of it may be lost")
        for pieces in (self._body, *self._asides):
            self._out.write("".join(pieces).strip())
        for picture, extension in dict.fromkeys(self._pictures):
            pictures.read(picture, extension, self._out)

    def _add(self, data: bytes) -> None:
        if self._owed:
            data, self._owed = data[self._owed :], max(0, self._owed - len(data))
        if self._group.sink is not None:
            self._pending += data

    def _flush(self) -> None:
        codec = self._group.codec or self._fonts.get(self._default_font, self._codec)
        if codec == "cp1252" and self._codec not in self._fonts.values():
            codec = self._codec  # simple writers mark every font as ANSI, and mean their code page
        self._emit(self._pending.decode(codec, "replace"))
        self._pending.clear()

    def _emit(self, text: str) -> None:
        group = self._group
        if group.sink is not None and not group.hidden and not group.deleted:
            group.sink.append(text)

    def _control(self, word: bytes, number: int | None) -> None:
        group = self._group
        self._owed = 0
        if word in _SYMBOLS:
            self._emit(_SYMBOLS[word])
        elif word == b"plain":
            group.hidden = group.deleted = False
            group.codec = None
        elif word == b"v":
            group.hidden = number != 0
        elif word in (b"deleted", b"moveFrom"):
            group.deleted = number != 0
        elif word in _PICTURES:
            group.picture = _PICTURES[word], self._at
        elif number is not None:
            self._setting(word, number)
        elif word in _SKIPPED:
            self._skip_group()
        elif word in _QUIET:
            group.sink = None
        elif word in _ASIDES:
            group.sink = []
            group.hidden &= word != b"annotation"  # its mark in the text may be hidden
            self._asides.append(group.sink)
        elif word in _CAPTURED:
            # The Unicode twin of a property follows it, and is the one to keep.
            if len(self._outer) > 1 and self._outer[-1].capture == b"upr":
                self._skip_group()
            else:
                group.sink, group.capture, group.time = [], word, {}
                group.codec = self._codec
        elif word == b"ud" and len(self._outer) > 1:
            group.sink = self._outer[-2].sink
        elif word in _CODE_PAGES:
            self._codec = code_page(_CODE_PAGES[word])
        elif word == b"objdata":
            self._attach(self._skip_group())
        if word == b"upr":
            group.capture = word

    def _setting(self, word: bytes, number: int) -> None:
        group = self._group
        if word == b"u":
            self._emit(chr(number & 0xFFFF))
            self._owed = group.stand_ins
        elif word == b"f":
            self._font = number
            group.codec = self._fonts.get(number, self._codec)
        elif word == b"uc":
            group.stand_ins = max(0, number)
        elif word == b"deff":
            self._default_font = number
        elif word == b"fcharset" and number in FONT_CODE_PAGES:
            self._fonts[self._font] = code_page(FONT_CODE_PAGES[number])
        elif word == b"cpg":
            self._fonts[self._font] = code_page(number)
        elif word == b"ansicpg":
            self._codec = code_page(number)
        elif word == b"bin":
            self._at += max(0, number)
        elif word == b"nofpages":
            self._out.set("pages", number or None)
        elif word in _TIME_PARTS and group.time is not None:
            group.time[word] = number

    def _close(self) -> None:
        group, self._owed = self._group, 0
        if self._outer:
            self._group = self._outer.pop()
        if group.picture and not group.hidden and not group.deleted:
            extension, start = group.picture
            start, self._taken = max(start, self._taken), self._at  # groups may be nested
            with contextlib.suppress(ValueError):  # digits that are no picture
                self._pictures.append((_binary(self._data[start : self._at - 1]), extension))
        if group.capture not in _CAPTURED:
            return
        value = "".join(group.sink or ())
        if group.time:
            with contextlib.suppress(ValueError, OverflowError):
                year, month, day, hour, minute = (group.time.get(part, 0) for part in _TIME_PARTS)
                self._out.set(
                    _FIELDS.get(group.capture, ""), datetime(year, month, day, hour, minute)
                )
        elif group.capture in _FIELDS:
            self._out.set(_FIELDS[group.capture], value)
        elif group.capture in (b"sn", b"propname"):
            self._name = value.strip()
        elif group.capture == b"staticval":
            self._out.set(self._name, value)
        elif self._name in ("wzDescription", "gtextUNICODE"):
            self._asides.append([value])

    def _skip_group(self) -> bytes:
        """Move to the brace that closes this group, and give what was passed."""
        start, depth = self._at, 1
        while mark := _GROUP_MARKS.search(self._data, self._at):
            depth += (mark[0] == b"{") - (mark[0] == b"}")
            if depth == 0:
                self._at = mark.start()
                break
            self._at = mark.end() + int(mark[1] or 0)
        else:
            self._at = len(self._data)
        return self._data[start : self._at]

    def _attach(self, digits: bytes) -> None:
        """An OLE 1 object: version, format, the names of its class, topic and item, and data."""
        from stook.extract import ole

        if self._group.deleted:
            return
        with self._out.part("an embedded object"):
            data = _binary(digits)
            if data[4:8] != b"\2\0\0\0":  # a link
                return
            at, fields = 8, []
            for _ in range(4):
                size = struct.unpack_from("<L", data, at)[0]
                fields.append(data[at + 4 : at + 4 + size])
                at += 4 + size
            if fields[0].lower().startswith(b"package"):
                ole.attach_package(fields[3], self._out)
            elif fields[3].startswith(OLE):
                ole.attach_object("object", fields[3], self._out)
