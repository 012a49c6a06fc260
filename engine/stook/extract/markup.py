"""Parsing the XML inside office files. No entity is expanded and nothing is fetched."""

import re
from collections.abc import Callable, Iterable, Iterator
from xml.parsers import expat

from lxml import etree

from stook.extract.model import Unreadable

Element = etree._Element

_ENTITIES = "it declares XML entities, which are never resolved"
_DECLARATIONS = re.compile(rb"\A([^\[]{0,500}?<!DOCTYPE)[^\[>]*+\[.*?\]\s*+>", re.DOTALL)
# With a DTD that is named but never loaded, a reference to an unknown entity is no error.
_NO_DECLARATIONS = rb'\1 document SYSTEM "">'


def parse(
    chunks: Iterable[bytes], fold: tuple[str, Callable[[Element], None]] | None = None
) -> Element:
    """`fold` is a tag, and a function that shrinks each such element as soon as it is complete."""
    parser = etree.XMLPullParser(
        events=("end",) if fold else (),
        tag=fold[0] if fold else None,
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
        huge_tree=True,  # a picture in base64 is one long text node
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    for number, chunk in enumerate(chunks):
        declares = number == 0 and b"<!DOCTYPE" in chunk[:600]
        parser.feed(_DECLARATIONS.sub(_NO_DECLARATIONS, chunk) if declares else chunk)
        if fold:
            for _, element in parser.read_events():
                _refuse_entities(element)
                fold[1](element)
    root: Element = parser.close()
    _refuse_entities(root)
    if root.getroottree().docinfo.internalDTD is not None:
        etree.strip_elements(root, etree.Entity, with_tail=False)
    return root


def well_formed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Pass the chunks on, and raise at the first fault in them."""

    def refuse(*declaration: object) -> None:
        raise Unreadable("damaged", _ENTITIES)

    parser = expat.ParserCreate()
    parser.EntityDeclHandler = refuse
    for chunk in chunks:
        yield chunk
        parser.Parse(chunk)
    parser.Parse(b"", True)


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element, name: str) -> str:
    """By its local name: the namespaces differ between versions of a format."""
    for key, value in element.items():
        if key.rpartition("}")[2] == name:
            return str(value)
    return ""


def inheriting(stated: dict[str, bool], parents: dict[str, str]) -> set[str]:
    """The styles for which a setting is on, by their own statement or their nearest ancestor's."""
    children: dict[str, list[str]] = {}
    for name, parent in parents.items():
        if name not in stated:
            children.setdefault(parent, []).append(name)
    found = [name for name, on in stated.items() if on]
    for name in found:
        found += children.pop(name, ())
    return set(found) - {""}


def all_text(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def _refuse_entities(element: Element) -> None:
    """Any that were not cut out: lxml would expand them when text or attributes are asked for."""
    declarations = element.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise Unreadable("damaged", _ENTITIES)
