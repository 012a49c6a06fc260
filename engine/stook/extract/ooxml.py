"""Word, Excel and PowerPoint files in Office Open XML, transitional or strict."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from lxml import etree

from stook.extract import drawings, markup
from stook.extract.content import Content
from stook.extract.fields import field_targets
from stook.extract.markup import Element, attribute, local_name
from stook.extract.model import Unreadable
from stook.extract.package import Package, resolve
from stook.extract.reading import Reading

# Kinds of relationship that lead to text, in the order in which it is written.
_TEXT_KINDS = (
    *("slide", "worksheet", "chartsheet", "dialogsheet", "drawing", "diagramData", "chart"),
    *("chartEx", "chartUserShapes", "footnotes", "endnotes", "header", "footer", "notesSlide"),
    *("comments", "threadedComment", "slideLayout", "slideMaster"),
)
_ORDER = {kind: rank for rank, kind in enumerate(_TEXT_KINDS)}
_SHEETS = ("worksheet", "chartsheet", "dialogsheet")
_PROPERTIES = {
    "creator": "author",
    "lastModifiedBy": "last-modified-by",
    "LastAuthor": "last-modified-by",
    "LastSaved": "modified",
    "Slides": "pages",
    **{name: name for name in ("title", "subject", "keywords", "description", "category")},
    **{name: name for name in ("Title", "Subject", "Keywords", "Author", "Created")},
    **{name: name for name in ("created", "modified", "Company", "Manager", "Pages")},
}
_UNSEEN = ("{*}del", "{*}moveFrom", "{*}Fallback", "{*}rPh", "{*}rPrChange", "{*}tabs")
_ASIDES = ("{*}txbxContent", "{*}rt")  # they would split the sentence that they are anchored in
_WORDS = ("t", "text", "v")
_MARKS = {"tab": "\t", "ptab": "\t", "noBreakHyphen": "-", "sym": " ", "e": " ", "den": " "}
_BREAKS = ("p", "br", "cr", "cm", "threadedComment", "pt", "tx", "si")
_LABELS = {
    "comment": ("author",),
    "docPr": ("title", "descr"),
    "cNvPr": ("title", "descr"),
    "shape": ("alt",),
    "textpath": ("string",),
    "tblCaption": ("val",),
    "tblDescription": ("val",),
}
_WANTED = tuple(f"{{*}}{name}" for name in (*_WORDS, *_MARKS, *_BREAKS, *_LABELS, "ddList"))
_RARE = (*_ASIDES, "{*}vanish", "{*}fld")
_VANISH = re.compile(rb"vanish[\s/>]")
_ESCAPE = re.compile(r"_x(000[9AD])_")


class _Link(NamedTuple):
    id: str
    kind: str
    part: str


def read(content: Content, out: Reading) -> None:
    package = Package(content, out)
    links = _links(package, "")
    for link in links:
        if link.kind.lower().replace("-", "").endswith("properties"):
            with out.part("its properties"):
                _read_properties(package.xml(link.part), out)
    main = next((link.part for link in links if link.kind == "officeDocument"), None)
    main = main or {"docx": "word/document.xml", "xlsx": "xl/workbook.xml"}.get(out.format)
    _Walk(package, out).start(main or "ppt/presentation.xml")
    if found := out.links():
        with out.part("its links"):
            found.targets += _hyperlinks(package)


def read_flat(content: Content, out: Reading) -> None:
    """Word's two single-file XML formats."""
    root = markup.parse([content.data])
    hiding = _hiding_styles(root)
    for group in root.iter("{*}DocumentProperties", "{*}coreProperties"):
        _read_properties(group, out)
    for part in root.iter(
        "{*}body", "{*}footnotes", "{*}endnotes", "{*}comments", "{*}hdr", "{*}ftr"
    ):
        if next(part.iterancestors("{*}body"), None) is None:
            out.write(_text(part, hiding))


class _Walk:
    """Follows relationships from the main part, so that left-over parts are not read."""

    def __init__(self, package: Package, out: Reading) -> None:
        self._package = package
        self._out = out
        self._seen: set[str] = set()
        self._hiding: Set[str] = frozenset()

    def start(self, main: str) -> None:
        package, out = self._package, self._out
        self._seen.add(main)
        links = _links(package, main)
        for link in links:
            if link.kind == "styles" and out.format == "docx" and link.part in package:
                with out.part("its styles"):
                    if _VANISH.search(styles := package.read(link.part)):
                        self._hiding = _hiding_styles(markup.parse([styles]))
        with out.part("its main part"):
            if out.format == "xlsx":
                self._write_cells(main, links)
            elif out.format == "docx":
                document = package.xml(main)
                deleted = _referred_to(document.iter("{*}del", "{*}moveFrom"))
                out.write(_text(document, self._hiding))
                deleted -= _referred_to([document] if deleted else [])
                links = [link for link in links if link.id not in deleted]
            else:
                slides = {link.id: link for link in links if link.kind == "slide"}
                listed = [slide.values() for slide in package.xml(main).iter("{*}sldId")]
                links = [slides[id] for values in listed for id in values if id in slides]
                out.properties["pages"] = len(links)
        self._follow(links)

    def _follow(self, links: list[_Link], parent: str = "") -> None:
        for link in sorted(links, key=lambda link: _ORDER.get(link.kind, len(_ORDER))):
            # A master links to all its layouts, used or not; notes and links lead to other slides.
            backwards = (link.kind == "slide" and parent) or (
                link.kind == "slideLayout" and parent != "slide"
            )
            if link.part not in self._seen and not backwards:
                self._seen.add(link.part)
                with self._out.part(f"its part {link.part}"):
                    self._visit(link)

    def _visit(self, link: _Link) -> None:
        package, out = self._package, self._out
        if link.kind in ("oleObject", "package"):
            package.attach(link.part)
        elif link.kind == "image":
            package.read_picture(link.part)
        elif link.kind == "aFChunk":
            out.include(link.part, package.read(link.part))
        elif link.kind == "comments" and link.part.endswith(".bin"):
            out.write(_binary_comments(package.read(link.part)))
        elif link.kind in _ORDER:
            if link.kind not in _SHEETS:
                root = package.xml(link.part)
                if link.kind in ("slideLayout", "slideMaster"):
                    _drop_prompts(root)
                out.write(_text(root, self._hiding))
            self._follow(_links(package, link.part), link.kind)

    def _write_cells(self, main: str, links: list[_Link]) -> None:
        """The library gets just the parts with cells, already unpacked within the limits."""
        from stook.extract import oxide

        kinds = (*_SHEETS, "sharedStrings", "styles")
        sheets = {link.part for link in links if link.kind in _SHEETS}
        parts = ["[Content_Types].xml", "_rels/.rels", main, _links_part(main)]
        parts += [link.part for link in links if link.kind in kinds]
        package, out = self._package, self._out
        cells, problems = io.BytesIO(), len(out.problems)
        with zipfile.ZipFile(cells, "w") as slim:
            for part in dict.fromkeys(parts):
                if part not in package and part not in sheets:
                    continue
                with out.part(f"its part {part}"), slim.open(part, "w") as copy:
                    # The library stops at a fault in a sheet without saying so.
                    checked = part in sheets and part.endswith(".xml")
                    chunks = package.chunks(part)
                    copy.writelines(markup.well_formed(chunks) if checked else chunks)
                if cells.tell() > out.options.limits.size:
                    raise Unreadable.oversized(cells.tell(), out.options.limits.size)
        with out.part("its sheets"):
            oxide.write_text(cells.getvalue(), "xlsx", out)
        if any(problem.cause == "damaged" for problem in out.problems[problems:]):
            for link in links:  # the words of all the cells, though not in their order
                if link.kind == "sharedStrings":
                    out.write(_text(package.xml(link.part)))


def _links_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _links(package: Package, part: str) -> list[_Link]:
    name = _links_part(part)
    if name not in package:
        return []
    links = []
    for link in package.xml(name):
        kind = link.get("Type", "").rpartition("/")[2]
        if link.get("TargetMode") != "External":
            target = link.get("Target", "")
            literal = resolve(part, target.replace("%", "%25"))
            found = literal if "%" not in target or literal in package else resolve(part, target)
            links.append(_Link(link.get("Id", ""), kind, found))
    return links


def _hyperlinks(package: Package) -> Iterator[str]:
    """Word writes some as relationships, and others as fields."""
    for name in package.names():
        if name.endswith(".rels"):
            for link in package.xml(name):
                if link.get("Type", "").endswith("/hyperlink"):
                    yield link.get("Target", "")
        elif name == "word/document.xml":
            root = package.xml(name)
            codes = [code.text or "" for code in root.iter("{*}instrText")]
            codes += [attribute(field, "instr") for field in root.iter("{*}fldSimple")]
            yield from field_targets("".join(codes))


def _read_properties(group: Element, out: Reading) -> None:
    for element in group:
        tag = local_name(element)
        if tag == "property":
            out.set(element.get("name", ""), markup.all_text(element))
        elif (name := _PROPERTIES.get(tag)) and (value := element.text):
            if name.lower() != "pages":
                out.set(name, value)
            elif value.isdecimal():
                out.set(name, int(value) or None)


def _referred_to(elements: Iterable[Element]) -> set[str]:
    inside = (element for outer in elements for element in outer.iter("{*}*"))
    return {id for element in inside for key, id in element.items() if "/relationships}" in key}


def _drop_prompts(root: Element) -> None:
    """A master's placeholders only hold prompts. Its other shapes show on the slides."""
    for placeholder in list(root.iter("{*}ph")):
        for shape in placeholder.iterancestors("{*}sp"):
            shape.clear()
            break


def _is_on(switch: Element) -> bool:
    return attribute(switch, "val") not in ("0", "false", "off")


def _setting(owner: Element | None, path: str) -> str:
    element = None if owner is None else owner.find(path)
    return "" if element is None else attribute(element, "val")


def _hiding_styles(root: Element) -> set[str]:
    parents, hides = {}, {}
    for style in root.iter("{*}style"):
        id = attribute(style, "styleId")
        parents[id] = _setting(style, "{*}basedOn")
        if (switch := style.find("{*}rPr/{*}vanish")) is not None:
            hides[id] = _is_on(switch)
    return markup.inheriting(hides, parents)


def _drop_styled_hidden(root: Element, hiding: Set[str]) -> None:
    """A run's own setting wins. Two styles that both hide it cancel out."""
    for paragraph in list(root.iter("{*}p")):
        hidden = _setting(paragraph, "{*}pPr/{*}pStyle") in hiding
        for run in list(paragraph.iter("{*}r")):
            if (
                hidden != (_setting(run, "{*}rPr/{*}rStyle") in hiding)
                and run.find("{*}rPr/{*}vanish") is None
                and next(run.iterancestors("{*}p"), None) is paragraph
            ):
                run.clear()


def _text(root: Element, hiding: Set[str] = frozenset()) -> str:
    etree.strip_elements(root, *_UNSEEN)
    if hiding and any(
        attribute(use, "val") in hiding for use in root.iter("{*}pStyle", "{*}rStyle")
    ):
        _drop_styled_hidden(root, hiding)
    for element in list(root.iter(*_RARE)):
        tag = local_name(element)
        if tag == "fld":
            if element.get("type") == "slidenum":
                element.clear()
        elif tag != "vanish":
            aside = etree.SubElement(root, "p")
            aside.append(element)
        elif _is_on(element):
            for owner in element.iterancestors("{*}r", "{*}pPr", "{*}sdtPr"):
                owner.clear()
                break
    pieces: list[str] = []
    labels: list[str] = []
    names: dict[object, str] = {}
    for element in root.iter(*_WANTED):
        tag = names.get(element.tag) or names.setdefault(element.tag, local_name(element))
        if tag in _WORDS:
            pieces.append(element.text or "")
        elif tag in _LABELS:
            labels += [attribute(element, name) for name in _LABELS[tag]]
            if tag == "comment":
                pieces.append("\n")
        elif tag == "ddList":
            pieces.append(_chosen(element))
        elif tag == "pt" and not len(element):
            pieces.append(f"\n{element.text or ''}")
        else:
            pieces.append(_MARKS.get(tag, "\n"))
    lines = [*"".join(pieces).split("\n"), drawings.shown(labels)]
    text = "\n".join(filter(None, lines))
    return _ESCAPE.sub(" ", text) if "_x0" in text else text


def _chosen(dropdown: Element) -> str:
    entries = [attribute(entry, "val") for entry in dropdown.iter("{*}listEntry")]
    result = dropdown.find("{*}result")
    number = 0 if result is None else int(attribute(result, "val") or 0)
    return "".join(entries[number : number + 1])


def _binary_comments(data: bytes) -> str:
    """The BrtCommentText records of an .xlsb part. Type and size are 7 bits a byte."""
    texts, at = [], 0
    while at < len(data):
        fields = []
        for _ in range(2):
            value = shift = 0
            while shift == 0 or (data[at - 1] & 0x80 and shift < 28):
                value |= (data[at] & 0x7F) << shift
                at, shift = at + 1, shift + 7
            fields.append(value)
        kind, size = fields
        if kind == 637:
            length = int.from_bytes(data[at + 1 : at + 5], "little")
            texts.append(
                data[at + 5 : at + min(size, 5 + 2 * length)].decode("utf-16-le", "replace")
            )
        at += size
    return "\n".join(texts)
