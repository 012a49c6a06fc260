"""The crawl that finds its addresses by following links. docs/web-crawling.md describes it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stook.sources.web.addresses import normalise

if TYPE_CHECKING:
    from stook.crawl.pipeline import Pipeline
    from stook.crawl.settings import SourceSettings
    from stook.crawl.web.walk import Walk

__all__ = ["explain", "normalise", "open_walk"]


def open_walk(settings: SourceSettings, pipeline: Pipeline) -> Walk:
    """Raises UsageError if the source must not start."""
    from stook.crawl.web.walk import Walk

    return Walk(settings, pipeline)


def explain(settings: SourceSettings, url: str) -> tuple[str, str] | None:
    """A code and a sentence, if the source leaves `url` out for a reason other than a rule."""
    from stook.crawl.web.scope import Scope

    scope = Scope(settings, settings.rules)
    refusal = scope.refusal(url, settings.rules.judge(url)._replace(reason=""))
    if refusal is None or not refusal.reason:
        return None
    return "outside-sources" if refusal.is_beyond_reach else "excluded", refusal.reason
