"""Documents that a person may not read change no byte of what that person is sent."""

from datetime import UTC, datetime
from itertools import product

import httpx

import stook
from web.rig import HR, Site, eventually

CLOSED = [f"https://closed.example/{number}.odt" for number in range(6)]
QUERIES = ["leave", "canteen", "numbat", "numbet", "num*", "anual", "leave numbat", "rank9:5", "("]
PLACES = [
    "/search?",
    "/search?group=author&sort=modified:desc&",
    "/search.atom?",
    "/suggest?",
    "/api/search?explain=true&fold=true&refine=author,modified,site&",
    f"/preview?url={CLOSED[0]}&",
    f"/api/preview?url={CLOSED[0]}&",
]
ADDRESSES = [
    *(f"{place}q={query}" for place, query in product(PLACES, QUERIES)),
    *(f"{path}={CLOSED[0]}" for path in ("/search?like", "/api/similar?url", "/download?url")),
    "/search?like=https://intranet.example/hr/leave.docx",
    "/",
    "/advanced",
    "/api/catalogs",
]


def test_closed_documents_change_nothing(
    site: Site, alice: httpx.Client, bob: httpx.Client
) -> None:
    def sent() -> dict[str, tuple[int, str]]:
        answers = {address: bob.get(address) for address in ADDRESSES}
        return {address: (each.status_code, each.text) for address, each in answers.items()}

    def closed_ones() -> int:
        return alice.get("/api/count?q=site:closed.example").json()["total"]

    catalog, before = site.home.open_catalog("main"), sent()
    bodies = ["canteen soup and bread", "anual leave for a numbat"] * 3
    facts = {"author": "Zed", "modified": datetime(2011, 1, 1, tzinfo=UTC)}
    with catalog.writer() as writer:
        for url, body in zip(CLOSED, bodies, strict=True):
            writer.add(stook.Document(url, "Menu", body, HR, properties={"rank9": 5}, **facts))
    try:
        eventually(closed_ones)
        assert sent() == before
    finally:
        with catalog.writer() as writer:
            for url in CLOSED:
                writer.delete(url)
        eventually(lambda: not closed_ones())
