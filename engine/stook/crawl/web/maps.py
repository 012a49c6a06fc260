"""Finds a source's sitemaps, and offers the addresses in them."""

import asyncio

from stook.crawl.pipeline import Pipeline
from stook.crawl.web.fetcher import Fetcher
from stook.crawl.web.frontier import Errand, Frontier, State, Task, Way
from stook.crawl.web.intake import Intake, Trust
from stook.crawl.web.page import Page
from stook.crawl.web.scope import Scope, is_same_site
from stook.sources.model import Cause
from stook.sources.rules import Rules
from stook.sources.web.addresses import origin_of, resolve
from stook.sources.web.trouble import Trouble
from stook.sources.web.zones import Zone

MOST_NESTED = 3
SITEMAP_KEY = "sitemap:"
"""Before the address of a sitemap that was once read, among the remembered pages."""
_AT_ONCE = 2000
"""Addresses taken in before the crawl's other work gets a turn."""


class Maps:
    def __init__(
        self, pipeline: Pipeline, scope: Scope, frontier: Frontier, intake: Intake, fetcher: Fetcher
    ) -> None:
        self._pipeline = pipeline
        self._web = pipeline.settings.web
        self._scope = scope
        self._frontier = frontier
        self._intake = intake
        self._fetcher = fetcher
        self._patterns = Rules(rules=scope.rules.rules)
        self._one_at_a_time = asyncio.Lock()

    async def read(self, task: Task) -> None:
        """A sitemap's `chain` counts the indexes above it. That of a mere guess is negative."""
        key, is_guess = SITEMAP_KEY + task.url, task.way.chain < 0
        try:
            async with self._one_at_a_time:  # each may take 50 MB
                if task.errand == Errand.ROBOTS:
                    await self._look_for_sitemaps(task)
                else:
                    await self._read_sitemap(task)
                    self._frontier.remember(key, Page())
        except Trouble as trouble:
            is_gone = trouble.cause in (Cause.MISSING, Cause.EXCLUDED)
            if is_gone:
                self._frontier.remember(key, None)
            elif self._frontier.knows_under(SITEMAP_KEY if task.errand == Errand.ROBOTS else key):
                self._frontier.note("incomplete", task.url)
            if task.errand == Errand.SITEMAP and (not is_guess or self._frontier.page(key)):
                self._pipeline.warn(task.url, trouble.message, trouble.remedy)
        self._frontier.finish(task, State.SETTLED)

    async def _look_for_sitemaps(self, task: Task) -> None:
        account = self._fetcher.rule_account(task.url)
        robots = await self._fetcher.sites.robots(task.url, account, Zone(task.way.zone))
        zone = self._fetcher.zone_of(task.url)
        self._queue(robots.sitemaps, task.url, Way(0, 0, zone, 0))
        if not robots.sitemaps and not (self._web.robots and robots.refusal("/sitemap.xml")):
            self._queue([f"{origin_of(task.url)}/sitemap.xml"], task.url, Way(0, 0, zone, -1))

    async def _read_sitemap(self, task: Task) -> None:
        url, account = task.url, self._fetcher.rule_account(task.url)
        found, zone = await self._fetcher.sites.sitemap(url, account, Zone(task.way.zone))
        if found.sitemaps and task.way.chain >= MOST_NESTED:
            message = f"it is nested deeper than the limit of {MOST_NESTED} sitemap indexes"
            raise Trouble(message, "list its sitemaps in a higher index")
        self._queue(found.sitemaps, url, Way(0, 0, zone, max(task.way.chain, 0) + 1))
        way, drop = self._intake.further(Way(0, 0, zone)), self._web.drop_parameters
        for at in range(0, len(found.pages), _AT_ONCE):
            urls = [resolve(url, each, drop) for each in found.pages[at : at + _AT_ONCE]]
            self._intake.offer(filter(None, urls), way, url, Trust.FULL)
            await asyncio.sleep(0)

    def _queue(self, written: list[str], source: str, way: Way) -> None:
        for url in filter(None, (resolve(source, each) for each in written)):
            if self._frontier.find(url, is_map=True):
                continue
            verdict = self._patterns.judge(url)
            if verdict.action != "exclude" and is_same_site(url, source):
                refusal = None
            else:
                refusal = self._scope.refusal(url, verdict)
            self._frontier.put(url, Errand.SITEMAP, way, State.SETTLED if refusal else State.QUEUED)
            if refusal and refusal.is_beyond_reach:
                self._pipeline.warn(
                    url, f"this sitemap is not read: {refusal.reason}", refusal.remedy
                )
