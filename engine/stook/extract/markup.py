"""Parsing the XML inside office files. No entity is expanded and nothing is fetched."""

from collections.abc import Callable, Iterable

from lxml import etree

from stook.extract.model import Unreadable

Element = etree._Element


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
    for chunk in chunks:
        parser.feed(chunk)
        if fold:
            for _, element in parser.read_events():
                _refuse_entities(element)
                fold[1](element)
    root: Element = parser.close()
    _refuse_entities(root)
    return root


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element, name: str) -> str:
    """By its local name: the namespaces differ between versions of a format."""
    for key, value in element.items():
        if key.rpartition("}")[2] == name:
            return str(value)
    return ""


def all_text(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def _refuse_entities(element: Element) -> None:
    """lxml would expand them as soon as text or attributes are asked for."""
    declarations = element.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise Unreadable("damaged", "it declares XML entities, which are never resolved")
