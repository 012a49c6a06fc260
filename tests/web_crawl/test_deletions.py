"""What takes a page out of the catalog, and what does not."""

import pytest

import stook
from web_crawl.servers import answer, page, redirect

LOGIN = page("Welcome") + "<form method=post><input name=user><input type=password name=pw></form>"
PAGES = [f"/p{number}" for number in range(9)]


@pytest.fixture
def site(serve, crawler):
    """Ten pages. Only /p0 links to /p1."""
    routes = dict.fromkeys(PAGES, page("heron")) | {"/p0": page("heron", "/p1")}
    site = serve(routes | {"/": page("heron", "/p0", *PAGES[2:])})
    assert crawler(site.url).added == 10
    return site


@pytest.mark.parametrize("status", [404, 410])
def test_a_page_that_is_gone_goes_with_what_only_it_linked_to(site, crawler, status):
    site.routes["/p0"] = answer(status=status)
    assert crawler.again().deleted == 2
    assert crawler.paths == ["/", *PAGES[2:]]
    assert "no page links" in crawler.fate(f"{site.url}/p1")


@pytest.mark.parametrize("status", [400, 408, 429, 500, 503, 304])
def test_a_failing_page_stays_with_what_it_linked_to(site, crawler, status):
    site.routes["/p0"] = answer("oops", status)
    for _ in range(2):
        tally = crawler.again()
        assert (tally.errors, tally.deleted, tally.failed) == (1, 0, False)
    assert len(crawler.hits("heron")) == 10


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_page_is_kept_for_nobody(site, crawler, status):
    before, site.routes["/p0"] = site.routes["/p0"], answer(status=status)
    assert crawler.again().deleted == 0
    assert "/p0" not in crawler.hits("heron")
    assert len(crawler.hits("heron", stook.UNRESTRICTED)) == 10
    site.routes["/p0"] = before
    crawler.again()
    assert len(crawler.hits("heron")) == 10


def test_a_site_that_closes_is_hidden_whole(site, crawler):
    site.routes = {"*": answer(status=401)}
    assert crawler.again().failed
    assert (len(crawler.paths), crawler.hits("heron")) == (10, [])


def test_a_site_that_is_down_keeps_its_pages(site, crawler):
    site.stop()
    assert "cannot be reached" in crawler.again().failures[0]
    assert len(crawler.hits("heron")) == 10


def test_a_failing_robots_file_stops_the_crawl_and_deletes_nothing(site, crawler):
    site.routes["/robots.txt"] = answer(status=500)
    site.asked.clear()
    assert "robots.txt" in crawler.again().failures[0]
    assert set(site.paths) == {"/robots.txt"}
    assert len(crawler.hits("heron")) == 10


@pytest.mark.parametrize("place", ["/login", "/gate"])
def test_f20_a_signed_out_crawl_keeps_the_old_text(site, crawler, place):
    def away(request):
        return redirect(f"{place}?next={request.path}")(request)

    site.routes = {place: LOGIN, "*": away}
    tally = crawler.again()
    assert tally.deleted == 0
    assert "sign-in failed" in tally.failures[0]
    assert crawler.hits("heron") == crawler.paths == ["/", *PAGES]


def test_a_login_page_in_a_page_s_place_is_not_indexed(site, crawler):
    site.routes["/p0"] = LOGIN
    assert crawler.again().errors == 1
    assert (len(crawler.hits("heron")), crawler.hits("welcome")) == (10, [])


def test_a_page_may_have_a_login_box_and_link_to_a_login_page(serve, crawler):
    box = "<form><input name=user><input type=password></form>"
    routes = {"/": f"<header>{box}</header>" + page("short", "long", "login"), "/login": LOGIN}
    site = serve({**routes, "/long": page("many words " * 30) + box})
    assert crawler(site.url).errors == 0
    assert crawler.paths == ["/", "/long"]


def test_a_maintenance_page_replaces_nothing(site, crawler):
    site.routes = {"/sorry": page("maintenance"), "*": redirect("/sorry")}
    assert crawler.again().deleted == 0
    assert len(crawler.hits("heron")) == 10


@pytest.mark.parametrize("status", [301, 302])
def test_a_page_that_moves_is_listed_once(site, crawler, status):
    site.routes |= {"/p2": redirect("/moved", status), "/moved": site.routes["/p2"]}
    crawler.again()
    assert {"/p2", "/moved"} & set(crawler.paths) == {"/moved"}


def test_a_failing_sitemap_keeps_what_it_listed(serve, crawler):
    site = serve({"/": page(), "/lone": page("ibex")})
    site.routes["/sitemap.xml"] = f"{site.url}/lone"
    crawler(site.url)
    for broken in answer(status=500), "<urlset><url>", LOGIN:
        site.routes["/sitemap.xml"] = broken
        assert crawler.again().warnings == 1
        assert crawler.hits("ibex") == ["/lone"]
    site.routes["/sitemap.xml"] = "<urlset/>"
    assert crawler.again().deleted == 1


def test_without_its_memory_of_links_a_failing_crawl_deletes_nothing(site, crawler):
    for path in crawler.state.glob("*.frontier*"):
        path.unlink()
    site.routes["/p0"] = answer(status=500)
    assert crawler.again().deleted == 0


def test_the_brake_holds_a_site_that_seems_empty(serve, crawler):
    paths = [f"/p{number}" for number in range(20)]
    site = serve({"/": page("", *paths), **dict.fromkeys(paths, page("x"))})
    crawler(site.url)
    site.routes = {"/": page("It works!")}
    assert crawler.again().held == 20
    assert crawler.again(confirm_deletions=True).deleted == 20


def test_pages_that_are_unlinked_and_refused_are_held_for_nobody(serve, crawler):
    paths = [f"/p{number}" for number in range(20)]
    routes = {"/": page("", *paths), **dict.fromkeys(paths, page("heron"))}
    site = serve(routes)
    crawler(site.url)
    site.routes |= {"/": page("Staff only"), **dict.fromkeys(paths[2:], answer(status=403))}
    site.routes["/p1"] = answer(status=503)
    for _ in range(2):
        assert crawler.again().held == 20
        assert (len(crawler.paths), crawler.hits("heron")) == (21, ["/p0", "/p1"])
    site.routes = routes
    crawler.again()
    assert len(crawler.hits("heron")) == 20


def test_what_a_setting_excludes_is_not_held_though_nothing_links_to_it(serve, crawler):
    chain = {f"/list?n={number}": page("x", f"?n={number + 1}") for number in range(20)}
    site = serve({"/": page("", "list?n=0"), **chain})
    assert crawler(site.url).added == 21
    tally = crawler(site.url, query_strings=False)
    assert (tally.deleted, tally.held, crawler.paths) == (20, 0, ["/"])
