"""Links, redirects, canonical addresses, directives and sitemaps."""

import gzip
import secrets

import pytest
from aiohttp import web

import stook
from stook.sources.web import Impact, Network, WebLimits
from web_crawl.servers import answer, page, redirect


def sitemap(*urls, kind="url"):
    root = "urlset" if kind == "url" else "sitemapindex"
    entries = "".join(f"<{kind}><loc>\n{url}\n</loc></{kind}>" for url in urls)
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def canonical(target):
    return f'<link rel="canonical" href="{target}">'


def test_pages_are_for_those_who_are_signed_in(serve, crawler):
    site = serve({"/": page("heron")})
    assert crawler(site.url).added == 1
    assert crawler.hits("heron") == ["/"]
    assert crawler.hits("heron", stook.Viewer()) == []


def test_every_kind_of_link_is_followed(serve, crawler):
    front = """<base href="/in/"><link rel=next href=next><link rel=stylesheet href=style.css>
    <a href=" a#top ">a</a><a href="a#end">a</a><map><area href=area></map>
    <iframe src=frame></iframe>
    <ul hidden><a href="menu">m</a></ul><a href="café x">c</a><a href="caf%c3%a9%20x">c</a>
    <a href=paid rel="sponsored NOFOLLOW">p</a><img src=logo.png><a href="http://[bad">b</a>"""
    site = serve({"/": front, "*": page("text")})
    crawler(site.url, sitemaps=False)
    names = "a", "area", "caf%C3%A9%20x", "frame", "menu", "next"
    assert crawler.paths == ["/", *(f"/in/{name}" for name in names)]
    assert len(site.paths) == len(set(site.paths))


def test_f14_links_are_resolved_against_the_end_of_a_redirect(serve, crawler):
    site = serve(
        {
            "/": page("", "/go"),
            "/go": redirect("wiki/start.html"),
            "/wiki/start.html": page("start", "next.html"),
            "/wiki/next.html": page("next"),
        }
    )
    crawler(site.url)
    assert crawler.paths == ["/", "/wiki/next.html", "/wiki/start.html"]
    assert "/next.html" not in site.paths
    assert crawler.again().unchanged == 3


def test_f15_a_copy_gives_way_to_its_canonical_address(serve, crawler):
    site = serve({"/": page("", "/p?print=1", "/p"), "/p": page("lynx", head=canonical("/p"))})
    for _ in range(2):
        crawler(site.url)
        assert crawler.hits("lynx") == ["/p"]
    assert "canonical" in crawler.fate(f"{site.url}/p?print=1")


def test_a_canonical_address_that_comes_to_nothing_loses_no_page(serve, crawler):
    site = serve(
        {
            "/": page("", "a", "b", "c", "d", "e", "f.txt"),
            "/a": page("broken", head=canonical("/missing")),
            "/b": page("circle", head=canonical("/c")),
            "/c": page("circle", head=canonical("/b")),
            "/d": page("template", head=canonical("/")),
            "/e": page("moved", head=canonical("/old")),
            "/old": redirect("/new", 301),
            "/new": page("moved"),
            "/f.txt": answer("moved", kind="text/plain", Link='</new>; rel="canonical"'),
        }
    )
    for _ in range(2):
        crawler(site.url)
        assert crawler.paths == ["/", "/a", "/b", "/d", "/new"]


def test_a_start_address_may_be_a_copy(serve, crawler):
    site = serve({"*": page("front", "/", "/other", head=canonical("/"))})
    crawler(f"{site.url}/index.html", sitemaps=False)
    assert crawler.paths == ["/", "/other"]


@pytest.mark.parametrize("content", ["0; url=q3.txt", "5;URL='q3.txt'", "0, q3.txt"])
def test_a_stub_that_forwards_is_indexed_by_its_own_text(serve, crawler, content):
    stub = page("quarterly figures", head=f'<meta http-equiv="Refresh" content="{content}">')
    site = serve({"/": stub, "/q3.txt": answer("tables", kind="text/plain")})
    crawler(site.url, page_hops=0)
    assert (crawler.hits("quarterly"), crawler.hits("tables")) == (["/"], ["/q3.txt"])


def test_f16_the_longest_robots_rule_wins(serve, crawler):
    site = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /docs/\nAllow: /docs/open/",
            "/": page("", "/docs/a.html", "/docs/open/b.html", "/side"),
            "/side": redirect("/docs/a.html"),
            "/docs/a.html": page("a"),
            "/docs/open/b.html": page("b"),
        }
    )
    crawler(site.url)
    assert crawler.paths == ["/", "/docs/open/b.html"]
    assert "/docs/a.html" not in site.paths
    assert site.paths.count("/robots.txt") == 1
    fate = crawler.fate(f"{site.url}/docs/a.html")
    assert fate == "robots: robots.txt forbids it in line 2 (Disallow: /docs/)"
    crawler(site.url, robots=False)
    assert "/docs/a.html" in crawler.paths
    crawler(site.url)
    assert "/docs/a.html" not in crawler.paths


def test_a_site_that_forbids_its_start_address_is_warned_of(serve, crawler):
    site = serve({"/": page("", "a"), "/a": page("a")})
    crawler(site.url)
    site.routes["/robots.txt"] = "User-agent: stook\nDisallow: /"
    assert crawler.again().warnings == 1
    assert crawler.paths == []
    assert crawler.fate(f"{site.url}/").startswith("robots")


def test_directives_in_pages_and_headers(serve, crawler):
    site = serve(
        {
            "/": page("", "meta", "header", "other", "dead-end"),
            "/meta": page("", "behind", head='<meta name="ROBOTS" content="NoIndex, follow">'),
            "/header": answer("x", kind="text/plain", X_Robots_Tag="stook: none"),
            "/other": answer(page("x"), X_Robots_Tag="otherbot: noindex, nofollow"),
            "/dead-end": page("", "unseen", head='<meta name="stook" content="nofollow">'),
            "/behind": page("x"),
            "/unseen": page("x"),
        }
    )
    crawler(site.url)
    assert crawler.paths == ["/", "/behind", "/dead-end", "/other"]
    assert "noindex" in crawler.fate(f"{site.url}/meta")
    crawler(site.url, robots=False)
    assert len(crawler.paths) == 7


@pytest.mark.parametrize("kind", ["gzip", "application/gzip", "application/octet-stream"])
def test_f17_a_compressed_sitemap_is_known_by_its_bytes(serve, crawler, kind):
    site = serve({"/": page(), "/lone.html": page("ibex")})
    packed = gzip.compress(sitemap(f"{site.url}/lone.html").encode())
    site.routes["/robots.txt"] = f"Sitemap: {site.url}/map.xml.gz"
    site.routes["/map.xml.gz"] = answer(packed, kind=kind)
    crawler(site.url)
    assert crawler.hits("ibex") == ["/lone.html"]


def test_sitemap_indexes_and_lists_stay_within_reach(serve, crawler):
    site = serve({"*": page("x"), "/robots.txt": answer(status=404)})
    site.routes["/sitemap.xml"] = sitemap("/one.xml", "/two.txt", "/sitemap.xml", kind="sitemap")
    site.routes["/one.xml"] = "\ufeff\n" + sitemap(f"{site.url}/in/a?x=1&amp;y=2", "/out")
    site.routes["/two.txt"] = f"{site.url}/in/b\r\n"
    assert crawler(f"{site.url}/in/").warnings == 0
    assert crawler.paths == ["/in/", "/in/a?x=1&y=2", "/in/b"]


def test_f18_session_and_tracking_parameters_are_dropped(serve, crawler):
    def item(request):
        fresh = secrets.token_hex(16)
        links = f"/item;jsessionid={fresh}.node2?id=7", f"/item?utm_source={fresh}&id=7&ref={fresh}"
        return answer(page("tapir" if "item" in request.path else "", *links))(request)

    site = serve({"*": item})
    crawler(site.url, drop_parameters=("ref",))
    assert crawler.hits("tapir") == ["/item?id=7"]


def test_f19_an_endless_calendar_is_cut_off(serve, crawler):
    def calendar(request):
        year = int(request.query["y"])
        links = f"/cal?y={year + 1}", f"/day?date={year}-01-01", "/about"
        return answer(page(f"Events of {year}", *links))(request)

    front = page("", "/cal?y=2020", "/about")
    site = serve({"/": front, "/about": page("koala"), "/cal": calendar, "/day": page("none")})
    assert crawler(site.url).warnings == 1
    assert crawler.hits("koala") == ["/about"]
    assert len(crawler.hits("events")) == 101
    assert crawler.fate(f"{site.url}/cal?y=2121").startswith("excluded: it continues a chain")
    assert "limit of 100 (chain)" in crawler.log
    assert crawler.again().added == 0


def test_a_long_list_is_no_calendar(serve, crawler):
    def listing(request):
        number = int(request.query["page"])
        more = [f"/list?page={number + 1}"] if number < 120 else []
        return answer(page(f"Page {number}", f"/item?id={number}", *more))(request)

    site = serve({"/list": listing, "/item": page("item")})
    assert crawler(f"{site.url}/list?page=1").added == 240


def test_random_addresses_without_end_are_cut_off(serve, crawler):
    def branching(request):
        return answer(page("same", *(f"/r/0{secrets.token_hex(8)}" for _ in range(2))))(request)

    assert crawler(serve({"*": branching}).url, limits=WebLimits(variants=50)).added < 60
    assert "(variants)" in crawler.log

    def single(request):
        return answer(page("same", "".join(secrets.choice("abcdefgh") for _ in range(9))))(request)

    crawler(serve({"*": single}).url, limits=WebLimits(chain=1))
    assert "(chain)" in crawler.log


def test_a_site_may_keep_its_session_in_the_address(serve, crawler):
    site = serve({"/": redirect("/;jsessionid=1"), "/;jsessionid=1": page("otter")})
    crawler(site.url)
    assert crawler.hits("otter") == ["/"]


def test_relative_links_on_an_error_page_end(serve, crawler):
    site = serve({"*": page("not found", "again/")})
    assert crawler(site.url).added == 6
    assert "limit of 5 times" in crawler.log


def test_f21_retry_after_is_waited_for(serve, crawler):
    answers = [answer(page("slow down"), 429, Retry_After="2"), answer(page("gecko"))]
    site = serve({"/": page("", "busy"), "/busy": lambda request: answers.pop(0)(request)})
    assert crawler(site.url).errors == 0
    first, second = (asked.time for asked in site.asked if asked.path == "/busy")
    assert second - first >= 2
    assert (crawler.hits("gecko"), crawler.hits("slow")) == (["/busy"], [])


def test_a_pause_too_long_to_wait_for_costs_one_page_or_stops_the_crawl(serve, crawler):
    busy = answer(status=503, Retry_After="86400")
    pages = dict.fromkeys((f"/{number}" for number in range(20)), page("x"))
    site = serve({"/": page("", *pages), **pages, "/0": busy})
    tally = crawler(site.url, network=Network(impact=(Impact(host="*", requests=1),)))
    assert (tally.added, tally.errors, site.paths.count("/0")) == (20, 1, 1)
    site.routes |= dict.fromkeys(pages, busy)
    site.asked.clear()
    assert crawler.again().errors == 20
    assert sum(path in pages for path in site.paths) == 3


def test_failures_are_tried_three_times(serve, crawler):
    answers = [answer(status=500), answer(status=503), answer(page("lucky"))]
    flaky = {"/flaky": lambda request: answers.pop(0)(request), "/dead": answer(status=502)}
    site = serve({"/": page("", "flaky", "dead"), **flaky})
    assert crawler(site.url).errors == 1
    assert crawler.hits("lucky") == ["/flaky"]
    assert site.paths.count("/dead") == 3


@pytest.mark.parametrize(
    ("head", "kind"),
    [('<meta charset="Shift_JIS">', "text/html"), ("", "text/html; charset=Shift_JIS")],
)
def test_f22_the_encoding_is_the_page_s_or_the_server_s(serve, crawler, head, kind):
    site = serve({"/": answer(page(head=f"{head}<title>会議室</title>").encode("sjis"), kind=kind)})
    crawler(site.url)
    assert [hit.title for hit in crawler.search("会議室")] == ["会議室"]


def test_navigation_and_footers_do_not_fill_snippets(serve, crawler):
    text = """<nav>Leave forms, leave rules, leave rota</nav><main>Annual leave is 25 days.</main>
    <footer>Imprint</footer>"""
    crawler(serve({"/": text}).url)
    assert [hit.snippet for hit in crawler.search("leave")] == ["Annual leave is 25 days."]
    assert crawler.hits("imprint") == ["/"]


def test_a_download_is_read_and_named_as_its_server_says(serve, crawler):
    large = "walrus " + "a b c " * 300_000
    download = answer(large, kind="text/plain", Content_Disposition='attachment; filename="Q3.txt"')
    crawler(serve({"/": page("", "get?id=1"), "/get": download}).url)
    assert [(hit.title, hit.size) for hit in crawler.search("walrus")] == [("Q3.txt", len(large))]


def test_a_site_may_set_a_cookie_by_redirecting(serve, crawler):
    def front(request):
        return (answer(page("otter")) if request.cookies else redirect("/set"))(request)

    def set_cookie(request):
        return web.Response(status=302, headers={"Location": "/", "Set-Cookie": "seen=1"})

    crawler(serve({"/": front, "/set": set_cookie}).url)
    assert crawler.hits("otter") == ["/"]
