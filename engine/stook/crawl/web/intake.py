"""Lets the addresses that a crawl finds into its frontier, each once."""

from collections.abc import Iterable
from enum import Enum

from stook.crawl.pipeline import Pipeline
from stook.crawl.web import traps
from stook.crawl.web.frontier import Errand, Frontier, State, Task, Way
from stook.crawl.web.page import Page
from stook.crawl.web.scope import Refusal, Scope
from stook.sources.web.addresses import origin_of, site_of
from stook.sources.web.settings import WebSettings

MOST_RECENT = 200_000
"""Addresses that are known without asking the disk."""


class Trust(Enum):
    """Which of a page's links count towards the limit on variants."""

    FULL = "none: they are a sitemap's"
    USUAL = "those with a query string"
    NONE = "all: the page says nothing new"


class Intake:
    """Pages are read in no fixed order, so a shorter way to an address counts whenever it is found.

    Hops are counted only where they are limited. Then nearly all ways are equal.
    """

    def __init__(
        self, web: WebSettings, scope: Scope, frontier: Frontier, pipeline: Pipeline
    ) -> None:
        self._web = web
        self._scope = scope
        self._frontier = frontier
        self._pipeline = pipeline
        self._site_hops = 1 if web.site_hops is None and web.reach == "free" else web.site_hops
        self._recent: dict[tuple[int, int, int, bool], set[str]] = {}
        self._count = 0
        self.shortened: set[str] = set()
        """Queued addresses whose way has changed since they may have been taken."""

    def follow(self, task: Task, page: Page, links: bool) -> None:
        hops, sites, _, chain, depth = task.way
        here, source = Way(hops, sites, page.zone, 0, depth + 1), task.url
        if page.forwards:  # stubs that forward to each other can be endless too
            self.offer(page.forwards, here._replace(chain=chain + traps.FULL_COST), source)
        if page.canonical:
            self.offer([page.canonical], here._replace(chain=chain), source)
        if not links:
            return
        way = self.further(here)
        if page.onward:
            is_new = self._frontier.is_first_with(page.gist, source)
            onward = way._replace(chain=chain + traps.cost(source, is_new))
            self.offer(page.onward, onward, source, Trust.USUAL if is_new else Trust.NONE)
        self.offer(page.links, way, source)

    def further(self, way: Way) -> Way:
        return way if self._web.page_hops is None else way._replace(hops=way.hops + 1)

    def offer(
        self, urls: Iterable[str], way: Way, source: str | None, trust: Trust = Trust.USUAL
    ) -> None:
        """`source` is the web address that they were found at."""
        exempt = source is None and self._scope.follows_files
        if self._count > MOST_RECENT:
            self._recent, self._count = {}, 0
        recent = self._recent.setdefault((*way[:3], exempt), set())
        for url in [url for url in urls if url not in recent]:
            own_way = self.crossing(way, source, url)
            if own_way is way:
                recent.add(url)
                self._count += 1
            self._admit(url, own_way, trust, exempt)

    def crossing(self, way: Way, source: str | None, url: str) -> Way:
        if self._site_hops is None or source is None:
            return way
        site = site_of(url)
        if site == site_of(source) or site in self._scope.sites:
            return way
        return way._replace(sites=way.sites + 1)

    def _admit(self, url: str, way: Way, trust: Trust, exempt: bool) -> None:
        frontier = self._frontier
        if known := frontier.find(url):
            self._meet_again(*known, way)
            return
        self._pipeline.found()
        refusal = self._scope.refusal(url, self._scope.rules.judge(url), exempt)
        if not refusal and (trust is Trust.NONE or (trust is Trust.USUAL and "?" in url)):
            refusal = self._too_many_variants(url)
        if refusal:
            frontier.put(url, Errand.PAGE, way, State.SETTLED)
            self.turn_away(url, refusal)
        else:
            frontier.put(url, Errand.PAGE, way, State.PARKED if self.too_far(way) else State.QUEUED)

    def _meet_again(self, task: Task, state: int, way: Way) -> None:
        best = task.way.best(way)
        if state == State.PARKED:
            best = best._replace(chain=min(best.chain, way.chain))
        if best == task.way:
            return
        if state == State.PARKED and not self.too_far(best):
            self._frontier.put(task.url, task.errand, best)
            return
        self._frontier.shorten(task, best)
        if state == State.QUEUED:
            self.shortened.add(task.url)
        elif state != State.PARKED and state != State.OPENED and best[:2] != task.way[:2]:
            self._frontier.put(task.url, Errand.RELINK, best)

    def too_far(self, way: Way) -> Refusal | None:
        web = self._web
        if web.page_hops is not None and way.hops > web.page_hops:
            reason = f"it is more links from a start address than page_hops ({web.page_hops})"
            return Refusal(reason, "raise page_hops")
        if self._site_hops is not None and way.sites > self._site_hops:
            reason = f"it is more sites from a start address than site_hops ({self._site_hops})"
            return Refusal(reason, "raise site_hops")
        if max(way.chain, way.depth) >= web.limits.chain * traps.FULL_COST:
            reason = (
                "it continues a chain of like pages, such as an endless calendar, past the limit "
                f"of {web.limits.chain} (chain)"
            )
            return Refusal(reason, "exclude them with a rule, or raise the limit", is_limit=True)
        return None

    def _too_many_variants(self, url: str) -> Refusal | None:
        most = self._web.limits.variants
        if self._frontier.count_shape(traps.shape(url)) <= most:
            return None
        reason = (
            f"more than the limit of {most:,} addresses differ from it only in values (variants)"
        )
        return Refusal(reason, "exclude them with a rule, or raise the limit", is_limit=True)

    def turn_away(self, url: str, refusal: Refusal) -> None:
        """A limit is also warned of, once for each origin, since nobody asked for it."""
        self._pipeline.excluded(url, refusal.reason, refusal.remedy)
        self._frontier.remember(url, None)
        if refusal.is_limit and not self._frontier.fact(key := origin_of(url) + refusal.reason):
            self._frontier.note(key, url)
            message = f"{url} is the first address left out because {refusal.reason}"
            self._pipeline.warn(url.partition("?")[0] + "*", message, refusal.remedy)
