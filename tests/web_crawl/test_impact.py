"""A host is pressed no harder than its rule allows, by all crawls together."""

import asyncio
import json
import subprocess
import sys
from itertools import pairwise

from stook.sources.web import Impact, Network, zones
from web_crawl.servers import answer, page


class Counting:
    def __init__(self, pages):
        self.pages = pages
        self.now = self.most = 0

    async def __call__(self, request):
        self.now += 1
        self.most = max(self.most, self.now)
        await asyncio.sleep(0.03)
        self.now -= 1
        return answer(page("x", *map(str, range(self.pages))))(request)


def gaps(site):
    return [later.time - earlier.time for earlier, later in pairwise(site.asked)]


def test_requests_at_a_time(serve, crawler):
    site = serve({"*": (counting := Counting(12))})
    rules = Impact(host="other.test", requests=9), Impact(host="127.*", requests=3)
    crawler(site.url, network=Network(impact=rules))
    assert 1 < counting.most <= 3


def test_a_host_off_this_machine_gets_pauses_by_default(serve, crawler, monkeypatch):
    monkeypatch.setattr(zones, "zone_of", lambda address: zones.Zone.PRIVATE)
    site = serve({"/": page("", "a", "b"), "*": "#"})
    crawler(site.url, sitemaps=False)
    assert sum(gaps(site)) > 3 * 0.2


def test_crawl_delay(serve, crawler):
    site = serve({"/robots.txt": "User-agent: *\nCrawl-delay: 0.2", "*": page("", "a", "b", "c")})
    crawler(site.url, sitemaps=False)
    assert sum(gaps(site)[1:]) > 3 * 0.15


def test_a_rule_is_summed_over_sources_and_processes(serve, tmp_path):
    site = serve({"*": (counting := Counting(20))})
    sources = "".join(f'[sources.{name}]\nstart = ["{site.url}/{name}/"]\n' for name in "ab")
    (tmp_path / "stook.toml").write_text(f'{sources}[[impact]]\nhost = "127.0.0.1"\nrequests = 1\n')
    command = (
        sys.executable,
        "-m",
        "stook_server",
        "--home",
        tmp_path,
        "crawl",
        "--json",
        "--source",
    )
    crawls = [subprocess.Popen([*command, name], stdout=subprocess.PIPE) for name in "ab"]
    assert [json.loads(crawl.communicate()[0])["added"] for crawl in crawls] == [21, 21]
    assert counting.most == 1
