"""Plain text, source code, CSV, Markdown and JSON."""

import re

from stook.extract.content import Content
from stook.extract.decoding import decode
from stook.extract.reading import Reading

_FRONT_MATTER = re.compile(r"---[ \t]*\n((?:[\w-]+:.*\n)(?:.*\n){0,200}?)(?:---|\.\.\.)[ \t]*\n")
_FIELD = re.compile(r"^([\w-]+):[ \t]*(.+)$", re.MULTILINE)
_HEADING = re.compile(r"\s*+(?:#[ \t]+(.+)|(.+)\n=+[ \t]*$)", re.MULTILINE)
# Code comes first, so that markup shown in it is kept.
_MARKDOWN_UNSEEN = re.compile(
    r"(```.*?(?:```|\Z)|`[^`\n]*+`)"
    r"|^ {0,3}(?:<!--.*?(?:-->|\Z)|<(script|style)[\s>].*?(?:</\2>|\Z))|<!--[^<>\n]*-->",
    re.DOTALL | re.MULTILINE,
)
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")  # in logs, they stick to the next word
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


def characters(content: Content, out: Reading) -> str:
    """The file decoded, with one kind of line end."""
    most = min(content.limits.size, 2 * content.limits.text)
    if content.size <= most:
        data = content.data
    else:  # a huge log: its start is worth more than nothing
        data = content.open().read(most)
        out.warn("truncated", f"only its first {most:,} bytes were read, which is the limit")
    if not data.isascii():
        out.depends_on("encoding")
    text = decode(data, content.charset or out.options.encoding)
    if "\x1b" in text:
        text = _TERMINAL_CODES.sub("", text)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(content: Content, out: Reading) -> None:
    out.write(characters(content, out))


def read_json(content: Content, out: Reading) -> None:
    """Only the escapes are undone, so JSON Lines, comments and a cut-off file all read well."""
    import json

    out.write(_JSON_ESCAPES.sub(lambda run: json.loads(f'"{run[0]}"'), characters(content, out)))


def read_markdown(content: Content, out: Reading) -> None:
    text = characters(content, out)
    if front := _FRONT_MATTER.match(text):
        for name, value in _FIELD.findall(front[1]):
            out.set("created" if name == "date" else name, value.strip(" \t\"'[]"))
        text = text[front.end() :]
    if "<" in text:
        text = _MARKDOWN_UNSEEN.sub(r"\1", text)
    if heading := _HEADING.match(text):
        out.set("title", (heading[1] or heading[2]).strip("# "))
    out.write(text)
