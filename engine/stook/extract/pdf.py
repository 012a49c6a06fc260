"""PDF, through PDFium."""

import contextlib
import ctypes
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from stook.extract import ocr
from stook.extract.content import Content
from stook.extract.fields import written_addresses
from stook.extract.model import Unreadable
from stook.extract.reading import Reading

_PROPERTIES = {"Title": "title", "Author": "author", "Subject": "subject", "Keywords": "keywords"}
_PROPERTIES |= {"CreationDate": "created", "ModDate": "modified"}
_XMP = {"title": "title", "creator": "author", "description": "subject", "Keywords": "keywords"}
_XMP |= {"CreateDate": "created", "ModifyDate": "modified"}
_LOCKED = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_STAMP = 200  # characters: a scan may carry this much real text, such as a number or a date
_MOST_PIXELS = 40_000_000
_LINE_END_HYPHEN = "\ufffe"
_BROKEN_WORD = re.compile(r"\ufffe(\w{0,40})")
_WORD_END = re.compile(r"(?<!\w)\w+\Z")
_LIGATURES = {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
_IN_MEMORY = 32 << 20


def read(content: Content, out: Reading) -> None:
    try:
        small = content.size <= min(_IN_MEMORY, content.limits.size)
        document = pdfium.PdfDocument(content.data if small else content.open())
    except pdfium.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise Unreadable.encrypted() from None
        raise
    try:
        for key, name in _PROPERTIES.items():
            out.set(name, _string(raw.FPDF_GetMetaText, document, key.encode()))
        if small and "title" not in out.properties:
            _read_xmp(content.data, out)
        _Reader(document, out).read()
    finally:
        document.close()


def _read_xmp(data: bytes, out: Reading) -> None:
    """PDF 2.0 keeps properties only here. A picture's own packet does not use PDF's namespace."""
    start = data.rfind(b"<x:xmpmeta")
    packet = data[start : data.find(b"</x:xmpmeta>", start) + 12] if start >= 0 else b""
    if b"//ns.adobe.com/pdf/" in packet:
        from stook.extract import markup

        with contextlib.suppress(SyntaxError):
            for element in markup.parse([packet]).iter(*(f"{{*}}{tag}" for tag in _XMP)):
                first = next(filter(str.strip, element.itertext()), None)
                out.set(_XMP[markup.local_name(element)], first)


class _Reader:
    def __init__(self, document: Any, out: Reading) -> None:
        self._document = document
        self._out = out
        self._tagged = raw.FPDFCatalog_IsTagged(document)
        self._form: Any = None
        self._unread_scans = 0
        self._links = out.links()

    def read(self) -> None:
        document, out = self._document, self._out
        pages = len(document)
        out.set("pages", pages)
        if document.get_formtype() != raw.FORMTYPE_NONE:
            document.init_forms()
            self._form = document.formenv
        for number in range(pages):
            out.spend(0)
            with out.part(f"page {number + 1}"):
                self._read_page(number)
        if self._unread_scans:
            ocr.warn_off(f"{self._unread_scans} of its {pages} pages are scans or pictures", out)
        with out.part("its bookmarks"):
            out.write("\n".join(mark.get_title() for mark in document.get_toc()))
        with out.part("its form"):
            self._read_xfa()
        for number in range(raw.FPDFDoc_GetAttachmentCount(document)):
            self._attach(raw.FPDFDoc_GetAttachment(document, number))

    def _read_page(self, number: int) -> None:
        page = raw.FPDF_LoadPage(self._document, number)
        if not page:
            raise Unreadable("damaged", "it cannot be loaded")
        try:
            text = _page_text(page)
            scanned = len(text) < _STAMP and _is_picture(page, bool(text.strip()))
            notes = list(self._annotations(page))
            if self._tagged:
                notes += _alt_texts(page)
        finally:
            raw.FPDF_ClosePage(page)
        self._out.write(text)
        if self._links:
            self._links.targets += written_addresses(text)
        if scanned:
            self._out.depends_on("ocr")
            if self._out.options.ocr:
                ocr.recognise(functools.partial(self._render, number), self._out)
            else:
                self._unread_scans += 1
        self._out.write("\n".join(filter(None, dict.fromkeys(notes))))

    def _annotations(self, page: Any) -> Iterator[str]:
        for number in range(raw.FPDFPage_GetAnnotCount(page)):
            note = raw.FPDFPage_GetAnnot(page, number)
            try:
                kind = raw.FPDFAnnot_GetSubtype(note)
                if kind == raw.FPDF_ANNOT_LINK and self._links:
                    self._links.targets.append(self._target(note))
                if kind == raw.FPDF_ANNOT_LINK or raw.FPDFAnnot_GetFlags(note) & _NOT_SHOWN:
                    continue
                if kind == raw.FPDF_ANNOT_WIDGET:
                    yield self._field_value(note)
                    continue
                yield _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
                if kind == raw.FPDF_ANNOT_FILEATTACHMENT:
                    self._attach(raw.FPDFAnnot_GetFileAttachment(note))
            finally:
                raw.FPDFPage_CloseAnnot(note)

    def _target(self, note: Any) -> str:
        action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(note))
        size = raw.FPDFAction_GetURIPath(self._document, action, None, 0)
        buffer = ctypes.create_string_buffer(size + 1)
        raw.FPDFAction_GetURIPath(self._document, action, buffer, size)
        return buffer.value.decode(errors="replace")

    def _field_value(self, widget: Any) -> str:
        if not self._form:
            return _string(raw.FPDFAnnot_GetStringValue, widget, b"V")
        kind = raw.FPDFAnnot_GetFormFieldType(self._form, widget)
        flags = raw.FPDFAnnot_GetFormFieldFlags(self._form, widget)
        if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON) or (
            kind == raw.FPDF_FORMFIELD_TEXTFIELD and flags & raw.FPDF_FORMFLAG_TEXT_PASSWORD
        ):
            return ""
        value = _string(raw.FPDFAnnot_GetFormFieldValue, self._form, widget)
        return value or _string(raw.FPDFAnnot_GetStringValue, widget, b"V")

    def _read_xfa(self) -> None:
        """In a dynamic form the pages only say "Please wait", and the content is in XML."""
        dynamic = self._document.get_formtype() == raw.FORMTYPE_XFA_FULL
        for number in range(raw.FPDF_GetXFAPacketCount(self._document)):
            name = ctypes.create_string_buffer(32)
            raw.FPDF_GetXFAPacketName(self._document, number, name, len(name))
            if name.value == b"datasets" or (name.value == b"template" and dynamic):
                from stook.extract import markup

                root = markup.parse(
                    [self._bytes(raw.FPDF_GetXFAPacketContent, self._document, number)]
                )
                for part in root.iter("{*}data" if name.value == b"datasets" else "{*}value"):
                    texts = (
                        element.text or "" for element in part.iter() if not _is_image(element)
                    )
                    self._out.write("\n".join(filter(str.strip, texts)))

    def _attach(self, attachment: Any) -> None:
        if attachment:
            name = _string(raw.FPDFAttachment_GetName, attachment)
            with self._out.member(name) as member:
                data = self._bytes(raw.FPDFAttachment_GetFile, attachment)
                member.read(Content(data, name, member.options.limits))

    def _bytes(self, function: Callable[..., int], *args: object) -> bytes:
        size = ctypes.c_ulong()
        function(*args, None, 0, size)
        self._out.spend(size.value)
        if size.value > (limit := self._out.options.limits.size):
            raise Unreadable.oversized(size.value, limit)
        buffer = ctypes.create_string_buffer(size.value)
        function(*args, buffer, size.value, size)
        return buffer.raw

    def _render(self, number: int) -> bytes:
        """The page as a grey PGM picture, at 300 dots an inch unless it is a poster."""
        page = self._document[number]
        try:
            width, height = page.get_size()
            scale = min(300 / 72, (_MOST_PIXELS / (width * height)) ** 0.5)
            bitmap = page.render(
                scale=scale, grayscale=True, may_draw_forms=False, draw_annots=False
            )
            return b"P5 %d %d 255\n" % (bitmap.stride, bitmap.height) + bytes(bitmap.buffer)
        finally:
            page.close()


def _page_text(page: Any) -> str:
    characters = raw.FPDFText_LoadPage(page)
    try:
        count = max(0, raw.FPDFText_CountChars(characters))
        buffer = (ctypes.c_ushort * (2 * count + 1))()
        count = raw.FPDFText_GetText(characters, 0, count, buffer)
    finally:
        raw.FPDFText_ClosePage(characters)
    text = ctypes.string_at(buffer, 2 * max(0, count - 1)).decode("utf-16-le", "replace")
    for old, new in (("\r\n", "\n"), ("\0", ""), *_LIGATURES.items()):
        text = text.replace(old, new)
    return _BROKEN_WORD.sub(_mend, text) if _LINE_END_HYPHEN in text else text


def _mend(match: re.Match[str]) -> str:
    """Join a word that was broken at a line's end, unless its hyphen seems to belong to it."""
    text, at, tail = match.string, match.start(), match[1]
    head = _WORD_END.search(text, max(0, at - 40), at)
    if head and tail:
        compound = tail[0].isdigit() or (tail[0].isupper() and not head[0].isupper())
        if compound or text.find(f"{head[0]}-{tail}", max(0, at - 5000), at + 5000) >= 0:
            return f"-{tail}"
    return tail


def _is_picture(page: Any, has_text: bool) -> bool:
    """Whether pictures, or letters drawn as curves, are what the page shows."""
    count = raw.FPDFPage_CountObjects(page)
    if count > 200 and not has_text:
        return True
    covered = 0.0
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    for number in range(min(count, 1000)):
        item = raw.FPDFPage_GetObject(page, number)
        if _holds_image(item) and raw.FPDFPageObj_GetBounds(item, left, bottom, right, top):
            covered += (right.value - left.value) * (top.value - bottom.value)
    area: float = raw.FPDF_GetPageWidthF(page) * raw.FPDF_GetPageHeightF(page)
    if has_text:  # a slide's title on its background is no scan
        upright = raw.FPDF_GetPageHeightF(page) > raw.FPDF_GetPageWidthF(page)
        return upright and covered > 0.7 * area
    return covered > 0.02 * area


def _holds_image(item: Any, depth: int = 0) -> bool:
    kind = raw.FPDFPageObj_GetType(item)
    if kind == raw.FPDF_PAGEOBJ_FORM and depth < 4:
        inside = range(min(raw.FPDFFormObj_CountObjects(item), 100))
        return any(_holds_image(raw.FPDFFormObj_GetObject(item, n), depth + 1) for n in inside)
    return bool(kind == raw.FPDF_PAGEOBJ_IMAGE)


def _alt_texts(page: Any) -> list[str]:
    tree = raw.FPDF_StructTree_GetForPage(page)
    if not tree:
        return []
    try:
        tops = range(raw.FPDF_StructTree_CountChildren(tree))
        queue = [raw.FPDF_StructTree_GetChildAtIndex(tree, number) for number in tops]
        texts = []
        for element in queue:
            if element and len(queue) < 100_000:
                texts.append(_string(raw.FPDF_StructElement_GetAltText, element))
                children = range(raw.FPDF_StructElement_CountChildren(element))
                queue += filter(
                    None, (raw.FPDF_StructElement_GetChildAtIndex(element, n) for n in children)
                )
        return texts
    finally:
        raw.FPDF_StructTree_Close(tree)


def _is_image(element: Any) -> bool:
    return bool(element.tag.endswith("}image")) or any(
        "image/" in each for each in element.values()
    )


def _string(function: Callable[..., int], *args: object) -> str:
    """Call one of PDFium's functions that fill a buffer with UTF-16."""
    size = function(*args, None, 0)
    if size <= 2:
        return ""
    buffer = (ctypes.c_ushort * (size // 2 + 1))()
    function(*args, buffer, size)
    return ctypes.string_at(buffer, size - 2).decode("utf-16-le", "replace")
