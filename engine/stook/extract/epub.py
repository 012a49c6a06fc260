"""EPUB books."""

from stook.extract.content import Content
from stook.extract.decoding import decode
from stook.extract.html import visible_text
from stook.extract.markup import attribute, local_name
from stook.extract.model import Unreadable
from stook.extract.package import Package, resolve
from stook.extract.reading import Reading

_PROPERTIES = {"creator": "author", "date": "created", "subject": "keywords"}
_LISTS = ("author", "keywords")
_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}*"
_ENCRYPTION = "META-INF/encryption.xml"


def read(content: Content, out: Reading) -> None:
    package = Package(content, out)
    out.depends_on("format=html")
    index = next(package.xml("META-INF/container.xml").iter("{*}rootfile")).get("full-path", "")
    book = package.xml(index)
    found: dict[str, list[str]] = {}
    for element in book.iter(_DUBLIN_CORE):
        tag = local_name(element)
        found.setdefault(_PROPERTIES.get(tag, tag), []).append(element.text or "")
    for name, values in found.items():
        out.set(name, "; ".join(values) if name in _LISTS else values[0])
    for element in book.iterfind(".//{*}meta[@property='dcterms:modified']"):
        out.set("modified", element.text)
    locked = set()  # often just the fonts
    if _ENCRYPTION in package:
        references = package.xml(_ENCRYPTION).iter("{*}CipherReference")
        locked = {resolve("", attribute(reference, "URI")) for reference in references}
    items = {item.get("id"): resolve(index, item.get("href", "")) for item in book.iter("{*}item")}
    chapters = (items.get(reference.get("idref")) for reference in book.iter("{*}itemref"))
    for chapter in dict.fromkeys(filter(None, chapters)):
        if chapter in locked:
            raise Unreadable("encrypted", "it is locked by digital rights management")
        with out.part(f"its chapter {chapter}"):
            out.write(visible_text(decode(package.read(chapter))))
