"""Internet mail, news articles, and web pages saved as one file."""

import binascii
import contextlib
import re
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.utils import collapse_rfc2231_value

from stook.extract.content import Content
from stook.extract.decoding import decode
from stook.extract.properties import one_line
from stook.extract.reading import Reading

PEOPLE = ("from", "to", "cc", "bcc")
# The headers that are for machines. The rest become properties.
_PLUMBING = re.compile(
    r"content-|mime-|received|return-path|dkim|domainkey|arc-|auth|thread-index|status$|autocrypt"
    r"|x-(?:ms|microsoft|mozilla|google|gm-|received|spam|virus|forefront|exchange|ironport|mime"
    r"|proofpoint|ymail|uid|status|face)"
)
_MESSAGES = ("message/rfc822", "message/global", "message/news")
_SIGNATURES = ("pgp-signature", "pkcs7-signature", "applefile")
_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?=(?:\s*=\?[^?\s]+\?[bBqQ]\?[^?]*\?=)*")
_WORD = re.compile(r"\w+")
_LINK = re.compile(r"<?(?:https?|mailto|cid):\S+")
_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")
_PLAIN_DATA = bytes.fromhex("06092a864886f70d010701")


class _Part(Message):
    def get_content_maintype(self) -> str:
        """An attached message stays bytes, so that its transfer encoding can be undone."""
        main = super().get_content_maintype()
        return "application" if main == "message" else main

    def get_content_type(self) -> str:
        stated = super().get_content_type()
        return "text/plain" if stated == "message/delivery-status" else stated


def read(content: Content, out: Reading) -> None:
    message = _parse(content.data)
    headers = read_headers(message, out)
    _read_part(message, out)
    write_people(headers, out)


def read_entity(data: bytes, out: Reading) -> None:
    """A MIME body whose message's headers are kept elsewhere."""
    _read_part(_parse(data), out)


def read_headers(message: Message, out: Reading) -> dict[str, str]:
    headers: dict[str, str] = {}
    charset = message.get_content_charset() or out.options.encoding
    for name, value in message.raw_items():
        if not _PLUMBING.match(name := name.lower()):
            text = _header_text(value, charset)
            headers[name] = (
                f"{headers[name]}, {text}" if name in headers and name in PEOPLE else text
            )
    set_headers(headers, out)
    return headers


def set_headers(headers: dict[str, str], out: Reading) -> None:
    if subject := one_line(headers.get("subject", "")):
        out.properties.setdefault("title", subject)  # however much it looks like a junk title
    out.set("author", headers.get("from"))
    out.set("created", headers.get("date"))
    out.set("modified", headers.get("date"))
    for name, value in headers.items():
        out.set(name, out.properties.get("created") if name == "date" else value)


def write_people(headers: dict[str, str], out: Reading) -> None:
    """After the body, so that a snippet does not start with them."""
    out.write("\n".join(one_line(headers[name]) for name in PEOPLE if headers.get(name)))


def read_secured(data: bytes, out: Reading) -> None:
    """S/MIME. A signed message holds its content in the clear, in one or more octet strings."""
    at = data.find(_PLAIN_DATA) + len(_PLAIN_DATA)
    if _SIGNED_DATA not in data[:32]:
        out.warn("encrypted", "its body is encrypted for its recipients")
        return
    pieces = []
    while data[at] in (0xA0, 0x24, 0x04):
        tag, size, at = data[at], data[at + 1], at + 2
        if size & 0x80:
            size, at = int.from_bytes(data[at : at + size - 0x80]), at + size - 0x80
        if tag == 0x04:
            pieces.append(data[at : at + size])
            at += size
    read_entity(b"".join(pieces), out)


def html_text(markup: str, out: Reading) -> str:
    from stook.extract.html import visible_text

    out.depends_on("format=html")
    return visible_text(markup)


def _parse(data: bytes) -> Message:
    return BytesParser(_Part).parsebytes(data.removeprefix(b"\xef\xbb\xbf").lstrip())


def _read_part(part: Message, out: Reading) -> None:
    kind = part.get_content_type()
    if kind == "multipart/encrypted":
        out.warn("encrypted", "its body is encrypted for its recipients")
    elif kind.endswith("pkcs7-mime"):
        read_secured(_payload(part), out)
    elif part.is_multipart():
        children = [child for child in part.get_payload() if isinstance(child, Message)]
        if kind == "multipart/alternative":
            _read_alternatives(children, out)
        else:
            for child in children:
                with out.part("a part of it"):
                    _read_part(child, out)
    elif _is_body(part):
        out.write(_body_text(part, out))
    elif not kind.endswith(_SIGNATURES):
        _attach(part, out)


def _read_alternatives(parts: list[Message], out: Reading) -> None:
    """The richest one, and any other that says something more."""
    start = out.blocks_written
    for part in reversed(parts):
        if not _is_body(part):
            _read_part(part, out)
            continue
        text = _body_text(part, out)
        shown = out.text_since(start)
        if not shown or not set(_WORD.findall(_LINK.sub("", text))) <= set(_WORD.findall(shown)):
            out.write(text)


def _is_body(part: Message) -> bool:
    kind = part.get_content_type()
    if kind.startswith("multipart/"):
        return not part.is_multipart()  # its boundary is missing
    return (
        kind in ("text/plain", "text/html", "text/enriched", "text/rfc822-headers")
        and part.get_content_disposition() != "attachment"
        and not part.get_filename()
    )


def _body_text(part: Message, out: Reading) -> str:
    charset = part.get_content_charset()
    data = _payload(part)
    if charset in (None, "us-ascii") and not data.isascii():
        out.depends_on("encoding")
        charset = out.options.encoding
    text = decode(data, charset).replace("\r\n", "\n")
    if part.get_content_type() == "text/html":
        return html_text(text, out)
    if str(part.get_param("delsp")).lower() == "yes":
        text = text.replace(" \n", "")
    if text.lstrip().startswith("-----BEGIN PGP MESSAGE-----"):
        out.warn("encrypted", "its body is encrypted for its recipients")
        return ""
    return text.strip()


def _attach(part: Message, out: Reading) -> None:
    kind, name = part.get_content_type(), _file_name(part)
    data = _payload(part)
    if kind.endswith("ms-tnef") and data.startswith(b"\x78\x9f\x3e\x22"):
        out.include("winmail.dat", data)
        return
    # What an HTML body refers to: a logo, a style sheet, a script.
    decoration = part.get_content_disposition() != "attachment" and (
        "content-id" in part or "content-location" in part
    )
    if decoration and kind.endswith(("css", "javascript")):
        return
    if not name:
        import mimetypes

        known = ".eml" if kind in _MESSAGES else mimetypes.guess_extension(kind) or ""
        name = f"attachment{known}"
    charset = part.get_content_charset()
    out.attach(
        name.replace("/", "_"),
        data,
        content_type=f"{kind}; charset={charset}" if charset else kind,
        incidental=decoration and kind.startswith("image/"),
    )


def _payload(part: Message) -> bytes:
    encoding = str(part.get("content-transfer-encoding", ""))
    if encoding != encoding.strip():
        part.replace_header("content-transfer-encoding", encoding.strip())
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _file_name(part: Message) -> str:
    clean = Message()  # get_filename would turn raw 8-bit characters into question marks
    for name, value in part.raw_items():
        if name.lower() in ("content-type", "content-disposition"):
            clean[name] = _unescape(value, None)
    stated = clean.get_param("filename", header="content-disposition") or clean.get_param("name")
    return one_line(_header_text(collapse_rfc2231_value(stated), None)) if stated else ""


def _unescape(value: str, charset: str | None) -> str:
    """Undo the parser's escaping of bytes that should not be in a header, but often are."""
    with contextlib.suppress(UnicodeEncodeError):
        if not value.isascii() or "\x1b" in value:
            return decode(value.encode("ascii", "surrogateescape"), charset)
    return value


def _header_text(value: str, charset: str | None) -> str:
    return _ENCODED_WORDS.sub(_decode_words, " ".join(_unescape(value, charset).split()))


def _decode_words(run: re.Match[str]) -> str:
    try:
        words = decode_header(run[0])
    except (HeaderParseError, binascii.Error):
        return run[0]
    return "".join(
        decode(word, charset and charset.partition("*")[0]) if isinstance(word, bytes) else word
        for word, charset in words
    )
