"""What a page tells a crawler: where it leads, and whether it stands in for another."""

import re

from selectolax.lexbor import LexborHTMLParser

from stook.extract.model import Links

PASSWORD_FIELD = "input[type=password i]:not([autocomplete=new-password i])"
_BESIDE_THE_TEXT = "header,aside,dialog:not([open]),[role=banner],[role=complementary],.sidebar"
_SIGN_IN = re.compile(
    r"\b(?:(?:log|sign)(?:ged|ed)?[ -]?(?:in|on)|authenticat\w+|session (?:has )?expired|anmeld\w+"
    r"|connexion|iniciar sesi[oó]n|inloggen|accedi|вход)\b|ログイン|登录",
    re.I,
)
_FEW_WORDS = 20
_REFRESH = re.compile(r"""\s*([\d.]+)[\s;,]+(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.I)
_LINK_RELATIONS = frozenset(("next", "prev", "previous"))


def collect(tree: LexborHTMLParser, tags: dict[str, list[str]], links: Links) -> None:
    """`tags` has the page's meta tags, by name."""
    links.targets += [node.attrs.sget("href") for node in tree.css("a[href]:not([rel])")]
    for node in tree.css("a[rel][href],area[href],link[href],base[href],frame[src],iframe[src]"):
        attributes, tag = node.attributes, node.tag
        target = attributes.get("src" if tag in ("frame", "iframe") else "href") or ""
        relations = (attributes["rel"] or "").lower().split() if "rel" in attributes else ()
        if tag in ("a", "area", "frame", "iframe"):
            (links.discouraged if "nofollow" in relations else links.targets).append(target)
        elif tag == "base":
            links.base = target if links.base is None else links.base
        elif tag == "link" and "canonical" in relations:
            # Visitors can often write into the body.
            if links.canonical is None and node.parent and node.parent.tag in ("head", "noscript"):
                links.canonical = target
        elif tag == "link" and (
            not _LINK_RELATIONS.isdisjoint(relations) or "hreflang" in attributes
        ):
            links.targets.append(target)
    links.refresh = next(filter(None, map(refresh_target, tags.get("refresh", ()))), None)
    links.meta = tags


def refresh_target(instruction: str) -> str | None:
    """Of a Refresh header or meta tag."""
    found = _REFRESH.match(instruction)
    return found and (found[2] or found[3] or found[4])


def asks_to_sign_in(tree: LexborHTMLParser, title: str) -> bool:
    """Whether the page is a login form, and not a page that has one in a corner.

    `tree` has only what is shown, without navigation and footers. It is spoilt.
    """
    field = tree.css_first(f"{PASSWORD_FIELD},input[name=SAMLRequest],input[name=SAMLResponse]")
    if field is None or field.attrs.sget("name").startswith("SAML"):
        return field is not None
    if _SIGN_IN.search(title) and len(tree.text().split()) < 10 * _FEW_WORDS:
        return True
    for node in tree.css(_BESIDE_THE_TEXT):
        node.decompose(recursive=False)
    if not tree.css_first(PASSWORD_FIELD):
        return not tree.text().strip()
    heading = tree.css_first("h1") or tree.css_first("h2")
    if _SIGN_IN.search(f"{title}\n{heading.text() if heading else ''}"):
        return True
    tree.strip_tags(["label", "button", "select", "a"])
    return len(tree.text().split()) < _FEW_WORDS
