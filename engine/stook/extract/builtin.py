"""The formats that come with stook. Raise a version whenever its reader gives better text."""

from stook.extract import signatures as sniff
from stook.extract.model import Format


def _format(
    name: str,
    read: str | None,
    extensions: str = "",
    types: str = "",
    **rest: object,
) -> Format:
    return Format(
        name=name,
        read=read and f"stook.extract.{read}",
        extensions=tuple(extensions.split()),
        types=tuple(types.split()),
        **rest,  # type: ignore[arg-type]
    )


FORMATS = (
    _format("text", "text:read_text", "txt", "text/plain", sniff=sniff.text),
    _format("html", "html:read", "html htm xhtml", "text/html", within="text", sniff=sniff.html),
    _format("markdown", "text:read_markdown", "md markdown", "text/markdown", within="text"),
    _format("json", "text:read_json", "json jsonl ndjson", "application/json", within="text"),
)
