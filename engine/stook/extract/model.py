"""What goes into an extraction and what comes out. All of it but `Format` can be pickled."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Literal

import msgspec

from stook.errors import Error, UsageError

if TYPE_CHECKING:
    from stook.extract.content import Content
    from stook.extract.reading import Reading

Cause = Literal[
    "encrypted",
    "damaged",
    "oversized",  # not read at all
    "truncated",  # read in part, because a limit was reached
    "unknown",
    "no-text",  # a scan or a picture, and no OCR
    "missing-tool",  # an extra or a program must be installed
    "failed",  # an external command or Tesseract did
]
Value = str | int | datetime | list[str]


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """The last three are shared by everything inside one file."""

    size: int = 512 << 20
    """Bytes held in memory at once: a member, or a file whose format is not read piecemeal."""
    text: int = 64_000_000
    """Characters of one document."""
    ocr_pages: int = 2_000
    depth: int = 16
    members: int = 1_000_000
    expanded: int = 2 << 30
    """Bytes unpacked, beyond 20 times the size of the file."""

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if getattr(self, name) < 1:
                raise UsageError(f"the limit {name!r} must be above 0, not {getattr(self, name)}")


class Command(msgspec.Struct, frozen=True, kw_only=True):
    """A program that prints a file's text. It is run without a shell."""

    command: tuple[str, ...]
    """The program and its arguments. `{file}` is a copy of the file; without it, stdin is."""
    extensions: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    """Media types, as found from the content or stated by a server or a message."""
    output: Literal["text", "html"] = "text"
    version: str = ""
    """Change it to have the files read again."""

    def __post_init__(self) -> None:
        for name in ("command", "extensions", "types"):
            if isinstance(getattr(self, name), str):
                raise UsageError(f"an extractor's {name} must be a list of strings")
        if not self.command or not self.command[0]:
            raise UsageError("an extractor needs a command")
        if not self.extensions and not self.types:
            raise UsageError(f"the extractor {self.command[0]!r} needs extensions or types")
        if self.output not in ("text", "html"):
            raise UsageError(f"an extractor's output is 'text' or 'html', not {self.output!r}")


class Options(msgspec.Struct, frozen=True, kw_only=True, cache_hash=True):
    ocr: bool = False
    ocr_languages: tuple[str, ...] = ("eng",)
    """Tesseract's names for them."""
    encoding: str | None = None
    """Of text that neither states its own nor is UTF-8. None: detect it."""
    commands: tuple[Command, ...] = ()
    limits: Limits = Limits()
    links: Literal["none", "pages", "all"] = "none"
    """Whose links are collected: those of HTML pages, or also of PDF and Office files."""

    def __post_init__(self) -> None:
        if self.encoding is not None:
            from stook.extract.decoding import known_encoding

            if known_encoding(self.encoding) is None:
                raise UsageError(f"unknown encoding {self.encoding!r}; try one like 'cp1252'")
        languages = self.ocr_languages
        if isinstance(languages, str) or not re.fullmatch(r"\w[\w/+]*", "+".join(languages)):
            raise UsageError(f"ocr_languages must be a list like ['eng'], not {languages!r}")


class Problem(msgspec.Struct, frozen=True):
    """Why some or all of a file's text is missing. `str()` gives a line for the log."""

    cause: Cause
    detail: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" + (f"; {self.remedy}" if self.remedy else "")


class Unreadable(Error):
    """Raised by a reader that cannot go on. What it has written so far is kept."""

    def __init__(self, cause: Cause, detail: str, remedy: str = "") -> None:
        super().__init__(cause, detail, remedy)
        self.problem = Problem(cause, detail, remedy)

    def __str__(self) -> str:
        return str(self.problem)

    @classmethod
    def encrypted(cls) -> "Unreadable":
        return cls(
            "encrypted", "it needs a password", "save a copy without one to make it searchable"
        )

    @classmethod
    def oversized(cls, size: int, limit: int) -> "Unreadable":
        detail = f"it holds {size:,} bytes or more, over the size limit of {limit:,}"
        return cls("oversized", detail, "split it into smaller files")


class Links(msgspec.Struct, kw_only=True):
    """Where a file leads. Addresses are as written, so they may be relative or malformed."""

    targets: list[str] = []
    discouraged: list[str] = []
    """Those marked `rel=nofollow`."""
    base: str | None = None
    canonical: str | None = None
    refresh: str | None = None
    """Where a meta refresh forwards to."""
    meta: dict[str, list[str]] = {}
    """A page's meta tags, by lower-case name. Those for robots are among them."""
    sign_in: bool = False
    """The page is a login form."""


class Extraction(msgspec.Struct, kw_only=True):
    """A file, or a member of one."""

    format: str = "unknown"
    text: str = ""
    title: str = ""
    """Its own, or else its file name."""
    author: str | None = None
    created: datetime | None = None
    modified: datetime | None = None
    """As the content states it, in UTC. For a member, failing that, as its container does."""
    properties: dict[str, Value] = {}
    """By lower-case name. It has the four above too, where the content states them."""
    warnings: list[Problem] = []
    """Its own; each member has its own too."""
    size: int = 0
    path: str = ""
    """Of a member: unique in the file, not URL-quoted, with `/` after folders and containers."""
    members: list["Extraction"] = []
    """Of the file: its members at every depth."""
    links: Links | None = None
    """Of the file, if `Options.links` asks for them. Its members' are not among them."""
    recipe: str = ""
    """Of the file: what it and its members were read with, for `is_stale`."""


class Format(msgspec.Struct, frozen=True, kw_only=True):
    """A kind of file, and how to recognise and read it: what a plug-in provides.

    Formats form a tree. A file belongs to the deepest one that recognises it.
    """

    name: str
    """A plug-in with a built-in format's name replaces it."""
    read: "Callable[[Content, Reading], None] | str | None"
    """A function, or "module:function" to import when needed. None: such files hold no text."""
    version: int | str = 1
    """Change it to have the files read again."""
    within: str = ""
    """The format that this is a special case of, such as "zip", "xml" or "text"."""
    magic: tuple[bytes, ...] = ()
    """The file starts with one of these."""
    sniff: "Callable[[Content], object] | None" = None
    """A test that the file passes, after `magic`. Outside `within`, it may use only the head."""
    extensions: tuple[str, ...] = ()
    """Without `magic` or `sniff`, these and `types` choose the format."""
    types: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    """The fields of `Options` that bear on every file's text."""
