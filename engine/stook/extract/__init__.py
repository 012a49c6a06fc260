"""Bytes to text and properties. docs/formats.md describes the formats, limits and plug-ins.

    result = extract(data, "plan.docx", Options())
    result.text, result.title, result.warnings, result.members

A crawler stores `result.recipe`, and reads the file again once `is_stale(recipe, options)`.
Readers run native code, so call `extract` in a process that can be killed.
"""

from stook.extract.content import HEAD_BYTES, Content
from stook.extract.model import (
    Cause,
    Command,
    Extraction,
    Format,
    Limits,
    Links,
    Options,
    Problem,
    Unreadable,
)
from stook.extract.reading import Reading, extract, glance, time_allowed
from stook.extract.recipes import fingerprint, is_stale

__all__ = [
    "HEAD_BYTES",
    "Cause",
    "Command",
    "Content",
    "Extraction",
    "Format",
    "Limits",
    "Links",
    "Options",
    "Problem",
    "Reading",
    "Unreadable",
    "extract",
    "fingerprint",
    "glance",
    "is_stale",
    "time_allowed",
]
