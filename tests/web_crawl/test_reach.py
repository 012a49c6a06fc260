"""Where a crawl goes: reach, hops and rules."""

import asyncio

import pytest

from stook.crawl import Rule, Rules, SourceSettings, preview
from stook.crawl.web import explain, normalise
from stook.errors import UsageError
from stook.sources.web import WebSettings
from web_crawl.servers import answer, page, redirect, write_files

PLACES = {
    "https://www.example.co.uk/docs/a/b.html": "tree",
    "https://www.example.co.uk/docs": "tree",
    "https://www.example.co.uk/docs-old/": "server",
    "http://www.example.co.uk/docs/": "server",
    "https://www.example.co.uk:8443/docs/": "domain",
    "https://wiki.example.co.uk/": "domain",
    "https://other.co.uk/": "tld",
    "https://www.example.co.uk.example.org/docs/": "free",
}
REACHES = ["rules", "tree", "server", "domain", "tld", "free"]


@pytest.mark.parametrize("reach", REACHES)
def test_each_reach_holds_the_narrower_ones(reach):
    start = "https://www.example.co.uk/docs/index.html"
    settings = SourceSettings(name="a", start=(start,), web=WebSettings(reach=reach))
    inside = {url for url in PLACES if explain(settings, url) is None}
    assert inside == {url for url in PLACES if REACHES.index(PLACES[url]) <= REACHES.index(reach)}


@pytest.mark.parametrize(
    ("typed", "normal"),
    [
        ("HTTP://Example.ORG:80", "http://example.org/"),
        (" https://bücher.example/a/../%7eb c#top\n", "https://xn--bcher-kva.example/~b%20c"),
        ("http://example.org/a?", "http://example.org/a"),
        ("http://example.org/a%2fb?PHPSESSID=1&sid=7&gclid=2", "http://example.org/a%2Fb?sid=7"),
        ("http://example.org/(S(lit3py55t21z5v55vlm25s55))/a", "http://example.org/a"),
        ("http://example.org/in/..;jsessionid=1/out", "http://example.org/out"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
    ],
)
def test_an_address_has_one_spelling(typed, normal):
    assert normalise(typed) == normalise(normal) == normal


@pytest.mark.parametrize("typed", ["http://", "http://a b/", "http://ann:hunter2@example.org/"])
def test_a_bad_start_address_is_refused(typed):
    with pytest.raises(UsageError) as refusal:
        normalise(typed)
    assert "hunter2" not in str(refusal.value)


def test_a_crawl_stays_in_its_trees(serve, crawler):
    site = serve({"*": page("x", "/a/1", "/b/1", "/c/1", "/")})
    crawler(f"{site.url}/a/", f"{site.url}/b/index.html")
    assert crawler.paths == ["/a/", "/a/1", "/b/1", "/b/index.html"]
    assert "reach (tree)" in crawler.fate(f"{site.url}/c/1")
    assert "/c/1" not in site.paths


@pytest.mark.parametrize(("start", "folder"), [("/docs", "/docs/"), ("/old/", "/docs/")])
def test_a_tree_is_where_its_start_address_leads(serve, crawler, start, folder):
    site = serve({start: redirect(folder, 301), "*": page("x", "/docs/a", "/other")})
    for _ in range(2):
        crawler(site.url + start)
        assert crawler.paths == ["/docs/", "/docs/a"]


def test_a_redirect_does_not_widen_a_tree(serve, crawler):
    site = serve({"/docs/": redirect("/sorry.html"), "*": page("x", "/docs/a", "/other")})
    crawler(f"{site.url}/docs/")
    assert "/other" not in site.paths


def test_a_start_address_that_leads_to_another_site_fails(serve, crawler):
    other = serve({"/": page("x")})
    tally = crawler(serve({"/": redirect(other.url, 301)}).url)
    assert f"redirects to {other.url}/" in tally.failures[0]
    assert other.asked == []


def test_page_hops_count_the_shortest_way_however_slow(serve, crawler):
    async def slow(request):
        await asyncio.sleep(0.2)
        return answer(page("", "c"))(request)

    chain = {"/a": page("", "b"), "/b": page("", "c"), "/c": page("", "d"), "/d": page("", "e")}
    site = serve({"/": page("", "slow", "a"), "/slow": slow, **chain, "/e": page()})
    crawler(site.url, page_hops=3)
    assert crawler.paths == ["/", "/a", "/b", "/c", "/d", "/slow"]
    assert "page_hops (3)" in crawler.fate(f"{site.url}/e")


@pytest.mark.parametrize(("site_hops", "sites"), [(0, 1), (None, 2), (2, 3)])
def test_site_hops(serve, crawler, site_hops, sites):
    third = serve({"/": page("x")})
    second = serve({"/": page("x", third.url)})
    crawler(serve({"/": page("x", second.url)}).url, reach="free", site_hops=site_hops)
    assert len(crawler.urls) == sites


def test_rules_decide_before_the_reach(serve, crawler):
    links = "print/a", "list", "/out/a", "q?x=1", "/elsewhere"
    site = serve({"/in/": page("", *links), "/in/list": page("", "leaf"), "*": page("x")})
    rules = [
        Rule(match="*/print/*", action="exclude"),
        Rule(regex="/list$", action="follow"),
        Rule(match=f"{site.url}/out/"),
        Rule(match="*/q*", queries=False),
    ]
    crawler(f"{site.url}/in/", rules=rules)
    assert crawler.paths == ["/in/", "/in/leaf", "/out/a"]
    assert "/in/print/a" not in site.paths
    crawler(f"{site.url}/in/", query_strings=False)
    assert crawler.paths == ["/in/", "/in/leaf", "/in/list", "/in/print/a"]


def test_pages_of_an_unwanted_type_are_followed_only_within_reach(serve, crawler):
    text = answer("x" * 50, kind="text/plain")
    routes = {"/in/": page("", "more", "/out"), "/in/more": page("", "a.txt", "big.txt")}
    site = serve({**routes, "/in/a.txt": text, "/in/big.txt": answer("x" * 999, kind="text/plain")})
    crawler(f"{site.url}/in/", rules=Rules(extensions=("txt",), max_size=500))
    assert crawler.paths == ["/in/a.txt"]
    assert "/out" not in site.paths
    assert "max_size" in crawler.fate(f"{site.url}/in/big.txt")


def test_links_in_documents_are_followed_on_request(serve, crawler):
    site = serve({"/": page("", "a.rtf"), "/cited": page("cited")})
    rtf = r'{\rtf1 {\field{\*\fldinst HYPERLINK "cited"}{\fldrslt here}}}'
    site.routes["/a.rtf"] = answer(rtf, kind="application/rtf", ETag='"one"')
    crawler(site.url)
    assert crawler.hits("cited") == []
    crawler(site.url, document_links=True)
    assert crawler.hits("cited") == ["/cited"]


def test_a_folder_s_files_lead_to_pages_but_no_further(serve, crawler, tmp_path):
    site = serve({"/cited": page("cited", "beyond"), "/beyond": page("beyond")})
    folder = tmp_path / "files"
    write_files(folder, {"a.html": page("", f"{site.url}/cited", "/etc/passwd"), "b.txt": "b"})
    for _ in range(2):
        crawler(str(folder), document_links=True, readers=("group:staff",))
        assert [url for url in crawler.urls if "http" in url] == [f"{site.url}/cited"]
    (folder / "a.html").unlink()
    assert crawler.again().deleted == 2


def test_a_notification_fetches_one_page(serve, crawler):
    site = serve({"/": page("", "a", "b"), "/a": page("old"), "/b": page("b")})
    crawler(site.url)
    site.routes |= {"/a": page("new", "c"), "/b": answer(status=410)}
    site.asked.clear()
    crawler.again(only=[f"{site.url}/a", f"{site.url}/b"])
    assert sorted(site.paths) == ["/a", "/b", "/robots.txt"]
    assert (crawler.paths, crawler.hits("new")) == (["/", "/a"], ["/a"])


def test_a_preview_calls_only_changed_pages_updated(serve, crawler):
    site = serve({"/": page("", "a", "b"), "/a": page("a"), "/b": page("b")})
    crawler(site.url)
    site.routes["/b"] = page("new")
    changes = preview(crawler.catalog, crawler.settings, crawler.state)
    assert (changes.updated, changes.tally.unchanged) == ([f"{site.url}/b"], 2)


def test_a_preview_changes_nothing(serve, crawler):
    site = serve({"/": page("", "a"), "/a": page("a"), "/b": page("b")})
    crawler(site.url)
    site.routes["/"] = page("", "b")
    changes = preview(crawler.catalog, crawler.settings, crawler.state)
    assert (changes.tally.added, changes.tally.deleted) == (1, 1)
    assert crawler.paths == ["/", "/a"]
