import re
from typing import Any
from xml.etree import ElementTree

import feedparser
import httpx

from web.rig import HOSTILE, Site

OPENSEARCH = "{http://a9.com/-/spec/opensearch/1.1/}"


def read(client: httpx.Client, address: str, **options: Any) -> Any:
    answer = client.get(address, **options)
    feed = feedparser.parse(answer.content, response_headers=dict(answer.headers))
    assert not feed.bozo, answer.text
    assert feed.version == "atom10"
    return feed


def test_a_reader_follows_the_description_through_all_pages(
    site: Site, stranger: httpx.Client
) -> None:
    described = ElementTree.fromstring(stranger.get("/opensearch.xml").content)
    assert described.findtext(f"{OPENSEARCH}ShortName") == "stook"
    template = described.find(f"{OPENSEARCH}Url[@type='application/atom+xml']").get("template")
    address = re.sub(r"\{\w+\?\}", "", template.replace("{searchTerms}", "meeting"))
    assert stranger.get(address).status_code == 401
    titles, starts, password = [], [], ("feed", site.token(who=("bob",)))
    while address:
        feed = read(stranger, address, auth=password)
        assert feed.feed.opensearch_totalresults == "25"
        starts.append(feed.feed.opensearch_startindex)
        titles += [entry.title for entry in feed.entries]
        address = next((each.href for each in feed.feed.links if each.rel == "next"), None)
    assert starts == ["1", "11", "21"]
    assert sorted(titles) == sorted(f"Minutes {number}" for number in range(25))


def test_entries_are_trimmed_and_dated(alice: httpx.Client, bob: httpx.Client) -> None:
    assert not read(bob, "/search.atom?q=garden").entries
    (entry,) = read(alice, "/search.atom?q=garden").entries
    assert (entry.author, entry.updated_parsed[:3]) == ("Board", (2025, 9, 1))
    assert "zx90417733" in alice.get(entry.link).text
    (entry,) = read(bob, "/search.atom?q=leave&r.filetype=pdf").entries
    assert entry.link == "https://intranet.example/hr/leave-form.pdf"


def test_text_stays_text(site: Site, bob: httpx.Client) -> None:
    (entry,) = read(bob, "/search.atom?q=hostile+%01").entries
    assert (entry.title, entry.title_detail.type) == (HOSTILE, "text/plain")
    assert entry.content[0].type == "text/plain"
    assert entry.link.startswith(f"{site.address}/preview?")


def test_a_wrong_token_is_refused_and_a_proxys_password_ignored(bob: httpx.Client) -> None:
    assert bob.get("/search.atom?q=leave", auth=("feed", "stook_revoked")).status_code == 401
    assert read(bob, "/search.atom?q=leave", auth=("bob", "for the proxy")).entries
