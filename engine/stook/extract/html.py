"""Web pages, and the HTML inside mail and books."""

import re

from selectolax import lexbor
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from stook.document import ASIDE
from stook.extract import hyperlinks
from stook.extract.content import Content
from stook.extract.decoding import decode
from stook.extract.reading import Reading

_UNSEEN = "head,title,script,style,template,noembed,noframes,iframe,datalist,rp,xml"
_UNSEEN_TAGS = frozenset(_UNSEEN.split(","))
_BLOCKS = (
    "div|li|p|br|td|tr|th|dd|dt|dl|ul|ol|h[1-6r]|pre|section|address|article|aside|blockquote|"
    "button|caption|center|details|dialog|fieldset|figcaption|figure|footer|form|header|label|"
    "legend|main|nav|option|rt|select|summary|table|text|textarea"
)
# A form feed is white space to the parser, so it can mark blocks without changing the tree.
# The first test spares the commonest other tags the second.
_BLOCK_TAG = re.compile(rf"<(?=/?+(?!(?:a|span|code)[ >])(?i:{_BLOCKS})[\s/>])".encode())
_MARGINS = "nav,footer,[role=navigation],[role=contentinfo],#footer,.footer,#nav,#menu,.navbar"
_STYLED_AWAY = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_DECLARES = re.compile(rb"<meta[^>]{0,200}charset|(<\?xml)[^>]{0,100}encoding", re.I)
_PRESCAN_BYTES = 1024  # as far as the HTML standard looks for a meta tag
# In XHTML these are complete. To an HTML parser they would swallow the rest of the page.
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe)\b[^<>]*/>", re.I)
_STANDARD_NAMES = {
    "title": ("dc.title", "dcterms.title", "og:title"),
    "author": ("dc.creator", "dcterms.creator", "article:author"),
    "subject": ("dc.subject", "dcterms.subject"),
    "created": ("dcterms.created", "article:published_time", "dc.date", "date"),
    "modified": ("dcterms.modified", "article:modified_time", "last-modified", "changed"),
}


def read(content: Content, out: Reading) -> None:
    stated, declared = content.charset, _DECLARES.search(content.head)
    if not stated and declared and not declared[1] and declared.end() < _PRESCAN_BYTES - 64:
        utf8, _ = lexbor.preprocess_input(content.data, encoding=True)  # type: ignore[attr-defined]
        read_page(utf8, out)
        return
    if not stated and not declared:
        stated = out.options.encoding
        out.depends_on("encoding")
    read_page(decode(content.data, stated), out)


def read_page(markup: str | bytes, out: Reading) -> None:
    """Bytes are UTF-8."""
    tree = _parse(markup)
    if title := tree.css_first("title:not(svg title)"):
        out.set("title", title.text())
    tags: dict[str, list[str]] = {}
    for node in tree.tags("meta"):
        get = node.attributes.get
        name = get("name") or get("property") or get("http-equiv") or get("itemprop")
        if name and (value := get("content")):
            tags.setdefault(name.strip().lower(), []).append(value)
    for name, values in tags.items():
        single = len(values) == 1 or name in _STANDARD_NAMES
        out.set(name, "; ".join(values) if single else values)
    for name, aliases in _STANDARD_NAMES.items():
        for alias in aliases:
            if alias in tags:
                out.set(name, tags[alias][0])
    if links := out.links(page=True):
        hyperlinks.collect(tree, tags, links)  # also from menus that are folded away
    _drop_unseen(tree)
    margins = _cut_margins(tree)
    text = _lines(tree.text())
    out.write(text + ASIDE + margins if text and margins else text or margins)
    if links:
        links.sign_in = hyperlinks.asks_to_sign_in(tree, str(out.properties.get("title", "")))


def visible_text(markup: str) -> str:
    tree = _parse(markup)
    _drop_unseen(tree)
    return _lines(tree.text())


def _parse(markup: str | bytes) -> LexborHTMLParser:
    data = markup.encode(errors="ignore") if isinstance(markup, str) else markup
    data = data.replace(b"\f", b" ")
    if b"/>" in data:
        data = _SELF_CLOSED.sub(b"", data)
    return LexborHTMLParser(_BLOCK_TAG.sub(b"\f<", data), options=LexborDocumentOptions.WO_EVENTS)


def _drop_unseen(tree: LexborHTMLParser) -> None:
    """Pictures and fields are left as their labels."""
    for node in tree.css(f"{_UNSEEN},[hidden],[style],img,area,input"):
        tag = node.tag
        if tag in _UNSEEN_TAGS or _is_hidden(node):
            node.decompose(recursive=False)
        elif tag in ("img", "area", "input"):
            get = node.attributes.get
            secret = (get("type") or "").lower() in ("hidden", "password", "checkbox", "radio")
            node.insert_after(" " if secret else f" {get('alt') or get('value') or ''} ")


def _is_hidden(node: LexborNode) -> bool:
    """A page that hides its whole body shows it again from a script."""
    attributes = node.attributes
    return node.tag not in ("html", "body") and bool(
        attributes.get("hidden", "until-found") != "until-found"
        or _STYLED_AWAY.search(attributes.get("style") or "")
    )


def _cut_margins(tree: LexborHTMLParser) -> str:
    """Take navigation and footers out of the tree, and give their text."""
    texts = []
    for node in reversed(tree.css(_MARGINS)):  # inner ones first, so that no text comes twice
        if _is_margin(node):
            texts.append(node.text())
            node.decompose(recursive=False)
    return _lines("\f".join(reversed(texts)))


def _is_margin(node: LexborNode) -> bool:
    """An article's footer is part of it, and a menu that is never closed swallows the page."""
    if node.tag in ("html", "body") or node.css_first("main,article,[role=main]"):
        return False
    parent = node.parent
    return not (node.tag == "footer" and parent and parent.tag in ("article", "blockquote"))


def _lines(text: str) -> str:
    return "\n".join([" ".join(words) for words in map(str.split, text.split("\f")) if words])
