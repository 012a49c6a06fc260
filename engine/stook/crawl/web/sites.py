"""What each origin says of itself as a whole: its robots.txt and its sitemaps."""

import asyncio
import time

from stook.sources.web import robots, sitemaps
from stook.sources.web.addresses import host_of, origin_of, resolve
from stook.sources.web.client import Client
from stook.sources.web.download import Cap, Response
from stook.sources.web.robots import RobotsFile
from stook.sources.web.sitemaps import Sitemap
from stook.sources.web.trouble import SignedOut, Trouble, status_trouble
from stook.sources.web.zones import Inward, Zone

MOST_ORIGINS = 2000
_KEPT_SECONDS = 86400
_FAILURE_KEPT_SECONDS = 60
_MOST_REDIRECTS = 5
_ROBOTS = Cap(robots.MOST_BYTES, "robots.txt", cuts=True)
_SITEMAP = Cap(sitemaps.MOST_BYTES, "of a sitemap")


class Sites:
    def __init__(self, client: Client, token: str, obeys: bool) -> None:
        self._client = client
        self._token = token
        self._obeys = obeys
        self._files: dict[str, tuple[float, RobotsFile | Trouble]] = {}
        self._locks: dict[str, asyncio.Lock] = {}

    async def robots(self, url: str, account: str | None, led_from: Zone) -> RobotsFile:
        """Raises Trouble if it cannot be had, which RFC 9309 takes for a refusal of everything."""
        origin = origin_of(url)
        if time.monotonic() > self._files.get(origin, (0.0,))[0]:
            async with self._locks.setdefault(origin, asyncio.Lock()):
                if time.monotonic() > self._files.get(origin, (0.0,))[0]:
                    await self._load(origin, account, led_from)
        found = self._files[origin][1]
        if isinstance(found, Trouble):
            raise Trouble(found.message, found.remedy)
        return found

    async def _load(self, origin: str, account: str | None, led_from: Zone) -> None:
        found: RobotsFile | Trouble
        try:
            response = await self._get(f"{origin}/robots.txt", account, led_from, _ROBOTS)
            if response.status == 429 or response.status >= 500:
                trouble = status_trouble(response.status)
                remedy = "repair it, or set robots = false"
                raise Trouble(f"robots.txt cannot be read: {trouble.message}", remedy)
            data = response.take()
            if len(data) == robots.MOST_BYTES:  # half a rule could refuse too much
                data = data.rpartition(b"\n")[0]
            found, seconds = RobotsFile(data, self._token), _KEPT_SECONDS
            if self._obeys and (pace := self._client.pace_of(host_of(f"{origin}/"))):
                pace.obey_crawl_delay(found.delay)
        except Trouble as trouble:
            if isinstance(trouble, Inward | SignedOut) or trouble.is_refusal:
                raise  # these are not the origin's doing
            found, seconds = trouble, _FAILURE_KEPT_SECONDS
        if len(self._files) >= MOST_ORIGINS:
            del self._files[oldest := next(iter(self._files))]
            self._locks.pop(oldest, None)
        self._files[origin] = time.monotonic() + seconds, found

    async def sitemap(self, url: str, account: str | None, led_from: Zone) -> tuple[Sitemap, Zone]:
        response = await self._get(url, account, led_from, _SITEMAP)
        if not 200 <= response.status < 300:
            raise status_trouble(response.status, response.account)
        return await asyncio.to_thread(sitemaps.read_sitemap, response.take()), response.zone

    async def _get(self, url: str, account: str | None, led_from: Zone, cap: Cap) -> Response:
        """A redirect that cannot be followed is the answer."""
        response = await self._client.request(url, account=account, led_from=led_from, cap=cap)
        for _ in range(_MOST_REDIRECTS):
            if not (target := response.location and resolve(url, response.location)):
                break
            url, led_from = target, response.zone
            try:
                response = await self._client.request(
                    url, account=account, led_from=led_from, cap=cap
                )
            except Inward:
                break
        return response
