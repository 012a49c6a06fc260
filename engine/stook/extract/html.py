"""Web pages, and the HTML inside mail and books."""

import re

from selectolax.lexbor import LexborHTMLParser

from stook.extract.content import Content
from stook.extract.decoding import decode
from stook.extract.reading import Reading

_UNSEEN = "head,title,script,style,template,noembed,noframes,iframe,datalist,rp,xml,[hidden]"
_BLOCKS = (
    "address,article,aside,blockquote,br,button,caption,center,dd,details,dialog,div,dl,dt,"
    "fieldset,figcaption,figure,footer,form,h1,h2,h3,h4,h5,h6,header,hr,label,legend,li,main,nav,"
    "ol,option,p,pre,rt,section,select,summary,table,td,text,textarea,th,tr,ul"
)
_LABELLED = "img,area[alt],input[value],input[alt]"
_STYLED_AWAY = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_DECLARES = re.compile(rb"<meta[^>]{0,200}charset|<\?xml[^>]{0,100}encoding", re.I)
# In XHTML these are complete. To an HTML parser they would swallow the rest of the page.
_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe)\b[^<>]*/>", re.I)
_STANDARD_NAMES = {
    "title": ("dc.title", "dcterms.title", "og:title"),
    "author": ("dc.creator", "dcterms.creator", "article:author"),
    "subject": ("dc.subject", "dcterms.subject"),
    "created": ("dcterms.created", "article:published_time", "dc.date", "date"),
    "modified": ("dcterms.modified", "article:modified_time", "last-modified", "changed"),
}


def read(content: Content, out: Reading) -> None:
    stated = content.charset
    if not stated and not _DECLARES.search(content.head):
        stated = out.options.encoding
        out.depends_on("encoding")
    read_page(decode(content.data, stated), out)


def read_page(markup: str, out: Reading) -> None:
    tree = _parse(markup)
    if title := tree.css_first("title:not(svg title)"):
        out.set("title", title.text())
    tags: dict[str, list[str]] = {}
    for node in tree.css("meta[content]"):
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
    out.write(_visible(tree))


def visible_text(markup: str) -> str:
    return _visible(_parse(markup))


def _parse(markup: str) -> LexborHTMLParser:
    return LexborHTMLParser(_SELF_CLOSED.sub("", markup) if "/>" in markup else markup)


def _visible(tree: LexborHTMLParser) -> str:
    unseen = [node for node in tree.css(_UNSEEN) if node.attrs.get("hidden") != "until-found"]
    # A page that hides its whole body shows it again from a script.
    styled = tree.css("body [style]")
    unseen += [node for node in styled if _STYLED_AWAY.search(node.attrs.get("style") or "")]
    for node in unseen:
        if node.tag not in ("html", "body"):
            node.decompose(recursive=False)
    for node in tree.css(_LABELLED):
        get = node.attributes.get
        if (get("type") or "").lower() not in ("hidden", "password", "checkbox", "radio"):
            node.insert_after(f" {get('alt') or get('value') or ''} ")
    for node in tree.css(_BLOCKS):
        node.insert_before("\0")
        node.insert_after("\0")
    blocks = (" ".join(block.split()) for block in tree.text().split("\0"))
    return "\n".join(filter(None, blocks))
