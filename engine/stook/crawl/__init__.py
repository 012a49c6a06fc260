"""Keeps a catalog in step with its sources.

`state` is a private folder for ledgers and locks. Catalogs with different names may share one.
"""

from stook.crawl.control import (
    cancel,
    crawl,
    forget,
    is_suspended,
    preview,
    resume,
    suspend,
    vacate,
)
from stook.crawl.inquiry import history, last_outcome, log, log_counts, status
from stook.crawl.report import (
    ERRORS,
    PROBLEMS,
    BusyError,
    CrawlError,
    Event,
    LogFilter,
    Outcome,
    Preview,
    Progress,
    Record,
    Run,
    SourceStatus,
    SuspendedError,
    Tally,
)
from stook.crawl.settings import Neighbour, SourceSettings
from stook.sources.rules import Rule, Rules

__all__ = [
    "ERRORS",
    "PROBLEMS",
    "BusyError",
    "CrawlError",
    "Event",
    "LogFilter",
    "Neighbour",
    "Outcome",
    "Preview",
    "Progress",
    "Record",
    "Rule",
    "Rules",
    "Run",
    "SourceSettings",
    "SourceStatus",
    "SuspendedError",
    "Tally",
    "cancel",
    "crawl",
    "forget",
    "history",
    "is_suspended",
    "last_outcome",
    "log",
    "log_counts",
    "preview",
    "resume",
    "status",
    "suspend",
    "vacate",
]
