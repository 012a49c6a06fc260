"""OpenDocument text, spreadsheets, presentations and drawings, zipped or flat."""

import base64
import contextlib

from lxml import etree

from stook.extract import markup, pictures
from stook.extract.content import Content
from stook.extract.markup import Element, attribute, local_name
from stook.extract.model import Unreadable
from stook.extract.package import Package
from stook.extract.reading import Reading

_PROPERTIES = {
    "title": "title",
    "subject": "subject",
    "description": "description",
    "initial-creator": "author",
    "creator": "last-modified-by",
    "creation-date": "created",
    "date": "modified",
}
_UNSEEN = tuple(
    f"{{*}}{name}"
    for name in (
        *("tracked-changes", "binary-data", "script", "scripts", "note-citation", "page-number"),
        *("page-count", "sheet-name", "creator-initials", "date-string", "settings"),
        *("automatic-styles", "styles", "content-validations"),
    )
)
_MANIFEST = "META-INF/manifest.xml"
_ASIDES = ("{*}note", "{*}annotation", "{*}ruby-text", "{*}frame", "{*}custom-shape")
_BLOCKS = ("{*}p", "{*}h", "{*}title", "{*}desc", "{*}footer-decl", "{*}header-decl", "{*}math")
_SPACES = ("{*}s", "{*}tab", "{*}line-break", "{*}tab-stop")
_PROMPTS = ("title", "outline", "subtitle", "notes", "page-number", "date-time")


def read(content: Content, out: Reading) -> None:
    package = Package(content, out)
    if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
        with contextlib.suppress(etree.XMLSyntaxError, Unreadable):  # it may be encrypted too
            _read_properties(package.xml("meta.xml"), out)
        raise Unreadable.encrypted()
    if "meta.xml" in package:
        with out.part("its properties"):
            _read_properties(package.xml("meta.xml"), out)
    # A large sheet is mostly markup, so each row is reduced to its text while it is parsed.
    body = package.xml("content.xml", ("{*}table-row", _fold_row) if out.format == "ods" else None)
    styles = etree.Element("styles")
    if "styles.xml" in package:
        with out.part("its headers and footers"):
            styles = package.xml("styles.xml")
    unseen = _pictures(body)
    _drop_hidden(body, styles)
    masters = _write_body(body, out)
    _write_masters(styles, masters, out)
    unseen -= _pictures(body) | _pictures(styles)
    for name in package.names():
        with out.part(f"its part {name}"):
            if name.endswith("/content.xml"):
                _write_body(package.xml(name), out)
            elif name.startswith("Object ") and "/" not in name:
                package.attach(name)
            elif name.startswith("Pictures/") and name not in unseen:
                package.read_picture(name)


def read_flat(content: Content, out: Reading) -> None:
    root = markup.parse([content.data])
    for meta in root.findall("{*}meta"):
        _read_properties(meta, out)
    _drop_hidden(root, root)
    etree.strip_elements(root, "{*}tracked-changes", with_tail=False)
    inline = [data.text or "" for data in root.iterfind(".//{*}image/{*}binary-data")]
    masters = {name for body in root.findall("{*}body") for name in _write_body(body, out)}
    _write_masters(root, masters, out)
    for picture in inline:
        with out.part("a picture"):
            pictures.read(base64.b64decode(picture), "png", out)


def _pictures(root: Element) -> set[str]:
    return {attribute(image, "href") for image in root.iter("{*}image")}


def _drop_hidden(root: Element, styles: Element) -> None:
    """Text is hidden by its style, which is in its own part or among the shared `styles`."""
    shared = styles.iterfind("{*}styles/{*}style/{*}text-properties")
    own = root.iterfind("{*}automatic-styles/{*}style/{*}text-properties")
    hides = {
        attribute(style, "name"): display == "none"
        for text in (*shared, *own)
        if (display := attribute(text, "display"))
        for style in text.iterancestors("{*}style")
    }
    if not any(hides.values()):
        return
    every = (*styles.iterfind("{*}styles/{*}style"), *root.iterfind("{*}automatic-styles/{*}style"))
    parents = {attribute(style, "name"): attribute(style, "parent-style-name") for style in every}
    hiding = markup.inheriting(hides, parents)
    for element in list(root.iter("{*}span", "{*}p", "{*}h")):
        if attribute(element, "style-name") in hiding:
            spans = element.iterdescendants("{*}span")
            shown = [span for span in spans if hides.get(attribute(span, "style-name")) is False]
            element.clear(keep_tail=True)
            for span in shown:
                span.tail = " "
                element.append(span)


def _target(link: Element) -> str:
    """In a relative address the file itself counts as a folder."""
    return attribute(link, "href").removeprefix("../")


def _read_properties(meta: Element, out: Reading) -> None:
    out.set("keywords", ", ".join(word.text or "" for word in meta.iter("{*}keyword")))
    for element in meta.iter("{*}*"):
        tag = local_name(element)
        if tag in _PROPERTIES:
            out.set(_PROPERTIES[tag], element.text)
        elif tag == "user-defined":
            out.set(attribute(element, "name"), element.text)
        elif tag == "document-statistic" and attribute(element, "page-count").isdecimal():
            out.set("pages", int(attribute(element, "page-count")))
    out.set("author", out.properties.get("last-modified-by"))


def _write_body(root: Element, out: Reading) -> set[str]:
    """Gives the names of the master pages that slides use."""
    if links := out.links():
        links.targets += [_target(link) for link in root.iter("{*}a")]
    slides = list(root.iter("{*}page"))
    out.set("pages", len(slides) or None)
    masters = {attribute(slide, "master-page-name") for slide in slides}
    for sheets in root.iter("{*}spreadsheet"):
        for sheet in sheets.iterchildren("{*}table"):
            name = etree.Element("p")
            name.text = attribute(sheet, "name")
            sheet.insert(0, name)
    out.write(_text(root))
    return masters


def _write_masters(root: Element, used: set[str], out: Reading) -> None:
    texts = []
    for master in root.iter("{*}master-page"):
        if used and attribute(master, "name") not in used:
            continue
        for element in list(master.iter("{*}*")):
            if attribute(element, "class") in _PROMPTS or attribute(element, "display") == "false":
                element.clear(keep_tail=True)
        texts.append(_text(master))
    out.write("\n".join(dict.fromkeys(texts)))


def _fold_row(row: Element) -> None:
    text = _text(row)
    targets = [attribute(link, "href") for link in row.iter("{*}a")]
    row.clear()
    for target in targets:
        etree.SubElement(row, "a", href=target)
    if text:
        etree.SubElement(row, "p").text = text.replace("\n", "\t")


def _text(root: Element) -> str:
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    blocks: list[Element] = []
    for element in list(root.iter(*_SPACES, "{*}section", "{*}hidden-text")):
        if local_name(element) not in ("section", "hidden-text"):
            element.text = " "
        elif attribute(element, "display") == "none" or attribute(element, "is-hidden") == "true":
            element.clear(keep_tail=True)
    # What is anchored inside a paragraph moves to after it, so that the sentence stays whole.
    for aside in reversed(list(root.iter(*_ASIDES))):
        paragraph = next(aside.iterancestors("{*}p", "{*}h"), None)
        if paragraph is not None:
            stand_in = etree.Element("span")
            stand_in.tail, aside.tail = aside.tail, None
            aside.addprevious(stand_in)
            paragraph.addnext(aside)
    for element in root.iter(*_BLOCKS, "{*}ruby-text"):
        if next(element.iterancestors("{*}p", "{*}h"), None) is None:
            blocks.append(element)
    return "\n".join(filter(None, (" ".join(markup.all_text(block).split()) for block in blocks)))
