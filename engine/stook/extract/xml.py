"""XML of no better-known kind: its text nodes. Entities that it declares are left out."""

import re
from xml.parsers import expat

from stook.extract.content import Content
from stook.extract.decoding import decode
from stook.extract.reading import Reading

_PROPERTIES = {"dc:title": "title", "dc:creator": "author", "dc:subject": "subject"}
_UNSEEN_IN_SVG = ("style", "script")
_MARKUP = re.compile(
    r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<[/?!]?[^\W\d][^<>]*+>?|\]>", re.DOTALL
)


def read(content: Content, out: Reading) -> None:
    source = decode(content.data, content.charset).lstrip()
    try:
        text = _text_nodes(source, out)
    except expat.ExpatError as error:
        from html import unescape

        out.warn("damaged", f"it is not well-formed XML ({error}), so its tags were just removed")
        text = unescape(_MARKUP.sub(r"\n\1", source))
    out.write("\n".join(filter(None, map(str.strip, text.split("\n")))))


def _text_nodes(source: str, out: Reading) -> str:
    pieces: list[str] = []
    starts: list[int] = []
    unseen = _UNSEEN_IN_SVG if "<svg" in source[:2000] else ()

    def start(name: str, attributes: object) -> None:
        pieces.append("\n")
        starts.append(len(pieces))

    def end(name: str) -> None:
        first = starts.pop()
        if name in unseen:
            del pieces[first:]
        elif name in _PROPERTIES and _PROPERTIES[name] not in out.properties:
            out.set(_PROPERTIES[name], "".join(pieces[first : first + 20]))
        pieces.append("\n")

    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = parser.ordered_attributes = True
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = pieces.append
    # With a default handler, expat hands over a reference to an entity in place of expanding it.
    parser.DefaultHandler = lambda text: pieces.append(" ") if text.startswith("&") else None
    parser.Parse(source, True)
    return "".join(pieces)
