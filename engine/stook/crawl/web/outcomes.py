"""Decides what each fetched address means for the catalog.

Nothing here waits, so a commit never sees an address half settled.
"""

from stook.crawl.pipeline import Pipeline
from stook.crawl.web.fetcher import Disallowed, Journey
from stook.crawl.web.frontier import Errand, Frontier, State, Task
from stook.crawl.web.intake import Intake
from stook.crawl.web.page import Page
from stook.crawl.web.scope import Scope, is_same_site
from stook.sources.model import Cause
from stook.sources.web.addresses import origin_of
from stook.sources.web.trouble import SignedOut, Trouble
from stook.sources.web.zones import Inward


class Outcomes:
    def __init__(
        self, pipeline: Pipeline, scope: Scope, frontier: Frontier, intake: Intake
    ) -> None:
        self._pipeline = pipeline
        self._scope = scope
        self._frontier = frontier
        self._intake = intake
        self.opening = False
        """Links are left for later."""
        self.follows_links = True

    def settle(self, task: Task, journey: Journey, trouble: Trouble | None) -> None:
        asked_from = task.way.zone
        task = self._current(task)
        if isinstance(trouble, Inward) and task.way.zone > asked_from and not journey.redirects:
            self._frontier.put(task.url, task.errand, task.way)
        elif trouble:
            self._fail(task, journey, trouble)
        elif journey.url == task.url:
            if task.errand == Errand.START:
                self._move(task.url, task.url)
            self._take(task, journey)
        else:
            self._redirect(task, journey)

    def relink(self, task: Task) -> None:
        task, page = self._current(task), self._frontier.page(task.url)
        is_copy = page and page.is_waiting
        self._conclude(task, page, State.COPY if is_copy else State.SETTLED)

    def settle_copies(self) -> bool:
        """Says if any must be fetched again, since its canonical address came to nothing."""
        frontier = self._frontier
        insisted: set[str] = set()
        for task, canonical in sorted(frontier.waiting(State.COPY), key=lambda pair: pair[0].url):
            if self._is_represented(canonical, insisted):
                self._pipeline.passed(task.url, f"it names {canonical} as its canonical address")
                frontier.finish(task, State.READ)
                if page := frontier.page(task.url):
                    page.is_waiting = False
                    frontier.remember(task.url, page)
            else:
                insisted.add(task.url)
                frontier.put(task.url, Errand.INSIST, task.way)
        return bool(insisted)

    def _is_represented(self, url: str, insisted: set[str]) -> bool:
        """By a document, which may be at the end of a redirect."""
        page = self._frontier.page(url)
        if page and page.forwards and page.headers is None:
            page = self._frontier.page(url := page.forwards[0])
        known = self._frontier.find(url)
        is_settled = known and known[1] in (State.READ, State.SETTLED)
        return url in insisted or bool(is_settled and page and page.is_document)

    def _current(self, task: Task) -> Task:
        if task.url not in self._intake.shortened:
            return task
        self._intake.shortened.remove(task.url)
        known = self._frontier.find(task.url)
        return known[0] if known else task

    def _conclude(self, task: Task, page: Page | None, state: State) -> None:
        if self.opening and page:
            state = State.OPENED
        elif page:
            self._intake.follow(task, page, self.follows_links)
        self._frontier.finish(task, state, page.canonical if page else None)

    def _take(self, task: Task, journey: Journey) -> None:
        url, pipeline, page = task.url, self._pipeline, journey.page or Page()
        verdict = self._scope.rules.judge(url, page.size)
        page.is_document = page.is_waiting = False
        state = State.READ
        if verdict.action == "exclude":
            pipeline.excluded(url, verdict.reason)
        elif verdict.action == "follow":
            pipeline.passed(url, verdict.reason)
        elif page.noindex:
            reason = "its robots meta tag or X-Robots-Tag header says noindex"
            pipeline.excluded(url, reason, "remove that, or set robots = false", robots=True)
        elif page.canonical and task.errand != Errand.INSIST:
            state, page.is_waiting = State.COPY, True
        elif journey.item and journey.result:
            page.is_document = True
            pipeline.index(journey.item, journey.result)
        else:
            page.is_document = True
            pipeline.unchanged(url)
        if page.links_cut:
            most = pipeline.settings.web.limits.links
            pipeline.warn(url, f"it has more than the limit of {most:,} links", "raise `links`")
        self._frontier.remember(url, page)
        self._conclude(task, None if verdict.action == "exclude" else page, state)

    def _redirect(self, task: Task, journey: Journey) -> None:
        frontier, target = self._frontier, journey.url
        if task.errand == Errand.START and is_same_site(task.url, target):
            self._move(task.url, target)
        way = journey.way._replace(hops=task.way.hops)
        if frontier.find(target):
            self._intake.offer([target], way, target)
        else:
            self._pipeline.found()
            self._take(frontier.put(target, Errand.PAGE, way, State.READ), journey)
        old = frontier.page(task.url)
        has_moved = old and journey.page and old.text == journey.page.text
        self._leave(task, journey, f"it redirects to {target}", bool(has_moved))

    def _leave(self, task: Task, journey: Journey, reason: str, has_moved: bool = False) -> None:
        """A temporary redirect, as to a maintenance page, does not show that a document is gone."""
        url, pipeline = task.url, self._pipeline
        if journey.is_permanent or has_moved or pipeline.full or not pipeline.has(url):
            pipeline.passed(url, reason)
            page = Page(forwards=[journey.url], zone=journey.way.zone)
            self._frontier.remember(url, page)
            self._conclude(task, page, State.SETTLED)
        else:
            remedy = "if it has moved, make the redirect permanent or run a full crawl"
            self._keep(task, Trouble(f"{reason} for the time being", remedy))

    def _move(self, start: str, target: str) -> None:
        self._scope.move(start, target)
        self._frontier.move(start, target)

    def _fail(self, task: Task, journey: Journey, trouble: Trouble) -> None:
        url, pipeline = task.url, self._pipeline
        is_start, is_elsewhere = task.errand == Errand.START, journey.url != url
        if is_elsewhere and not isinstance(trouble, SignedOut):
            trouble.message = f"it redirects to {journey.url}, and there {trouble.message}"
        if is_start and isinstance(trouble, Disallowed) and not is_elsewhere:
            pipeline.excluded(url, trouble.message, trouble.remedy, robots=True)
            message = f"the start address {url} is not crawled: {trouble.message}"
            pipeline.warn(f"{origin_of(url)}/robots.txt", message, trouble.remedy)
            self._frontier.note("incomplete", url)
            self._drop(task)
        elif is_start:
            self._keep(task, trouble)
        elif trouble.cause is Cause.MISSING:
            pipeline.gone(url, trouble.message)
            self._drop(task)
        elif trouble.cause is Cause.EXCLUDED and is_elsewhere:
            self._leave(task, journey, trouble.message)
        elif isinstance(trouble, Inward):
            self._frontier.finish(task, State.PARKED, f"{trouble.message}\n{trouble.remedy}")
        elif trouble.cause is Cause.EXCLUDED:
            robots = isinstance(trouble, Disallowed)
            pipeline.excluded(url, trouble.message, trouble.remedy, robots=robots)
            self._drop(task)
        elif journey.is_at_login and not pipeline.has(url):
            pipeline.passed(url, "it is a login page")
            self._drop(task)
        else:
            self._keep(task, trouble)

    def _drop(self, task: Task) -> None:
        self._frontier.remember(task.url, None)
        self._frontier.finish(task, State.SETTLED)

    def _keep(self, task: Task, trouble: Trouble) -> None:
        """Its links of last time stand in for those that cannot be read."""
        is_start = task.errand == Errand.START
        page = self._frontier.page(task.url)
        if page is None and (is_start or self._pipeline.has(task.url)):
            self._frontier.note("incomplete", task.url)
        self._pipeline.failed(trouble.failure(task.url), start=is_start)
        self._conclude(task, page, State.SETTLED)
