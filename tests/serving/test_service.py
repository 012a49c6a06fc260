"""How a worker shares its time, with a search that is slow on demand."""

import asyncio
import socket
import threading

import msgpack
import pytest

import stook
from rpc.plain import request
from serving.running import office
from stook.wire import messages
from stook.wire.errors import BusyError, to_wire
from stook_server.identity import VISITOR
from stook_server.rpc.connection import MOST_PENDING, RpcConnection
from stook_server.serving import reading
from stook_server.serving.http import Http
from stook_server.serving.pools import Pool
from stook_server.serving.service import Service


@pytest.fixture
def service(tmp_path):
    settings = "[server]\nanonymous = true\n[server.limits]\nsearch_seconds = 20\n"
    made = Service(office(tmp_path, settings))
    yield made
    made.close()


@pytest.fixture
def release(service, monkeypatch):
    """Until this event is set, counting the word "slow" takes all the time that it is given."""
    event, count = threading.Event(), reading.count

    def slowly(searcher, viewer, asked, seconds):
        if asked.query == "slow" and not event.wait(seconds):
            raise stook.DeadlineError("out of time")
        return count(searcher, viewer, asked, seconds)

    monkeypatch.setattr(reading, "count", slowly)
    yield event
    event.set()


async def answers_to(service, requests):
    ours, theirs = socket.socketpair()
    await asyncio.get_running_loop().connect_accepted_socket(lambda: RpcConnection(service), theirs)
    reader, writer = await asyncio.open_connection(sock=ours)
    writer.write(request(0, "hello") + b"".join(requests))
    unpacker = msgpack.Unpacker()
    try:
        while True:
            unpacker.feed(await reader.read(1 << 16))
            for _, number, error, _ in unpacker:
                if number:
                    yield number, error and error["code"]
    finally:
        writer.close()


def test_a_slow_query_is_overtaken_and_ends_at_its_deadline(service, release):
    async def scenario():
        requests = [
            request(1, "count", query="slow"),
            request(2, "count", query="slow", timeout=0.3),
            request(3, "count", query="leave"),
        ]
        answers = answers_to(service, requests)
        assert [await anext(answers), await anext(answers)] == [(3, None), (2, "deadline")]
        release.set()
        assert await anext(answers) == (1, None)

    asyncio.run(scenario())


def test_a_client_with_many_slow_queries_holds_up_only_itself(service, release):
    async def scenario():
        slow = [request(n, "count", query="slow") for n in range(1, 3 * MOST_PENDING)]
        greedy = answers_to(service, slow)
        first = asyncio.ensure_future(anext(greedy))
        await asyncio.sleep(0.2)
        on_a_thread = request(1, "search", query="leave", limit=1000)
        assert await anext(answers_to(service, [on_a_thread])) == (1, None)
        assert not first.done()
        release.set()
        answers = [await first] + [await anext(greedy) for _ in slow[1:]]
        assert sorted(answers) == [(n, None) for n in range(1, 3 * MOST_PENDING)]

    asyncio.run(scenario())


def test_a_request_cannot_lengthen_the_deadline(tmp_path, release):
    service = Service(office(tmp_path / "short", "[server.limits]\nsearch_seconds = 0.05\n"))
    with pytest.raises(stook.DeadlineError, match=r"after 0\.05 s"):
        asyncio.run(service.count(VISITOR, messages.Count(query="slow", timeout=3600)))
    service.close()


def test_a_full_pool_refuses():
    async def scenario():
        pool, event = Pool("chores", threads=1, most=2), threading.Event()
        jobs = [pool.run(event.wait), pool.run(event.wait)]
        with pytest.raises(BusyError):
            pool.run(int)
        event.set()
        await asyncio.gather(*jobs)
        assert await pool.run(int) == 0

    asyncio.run(scenario())


def test_a_damaged_catalog_is_logged_and_spares_the_others(service, caplog):
    (service.home.catalogs / "hr" / "manifest.json").write_text("{")
    with pytest.raises(stook.CatalogError) as caught:
        asyncio.run(service.count(VISITOR, messages.Count(query="leave")))
    told = to_wire(service.public(caught.value))
    assert told["code"] == "catalog"
    assert str(service.home.path) not in told["message"]
    assert str(service.home.path) in caplog.text
    assert asyncio.run(service.count(VISITOR, messages.Count(query="leave", catalogs=("main",))))


@pytest.mark.parametrize(
    ("provides", "peer", "believed"),
    [(False, "127.0.0.1", "127.0.0.1"), (True, "127.0.0.1", "192.0.2.2"), (True, "10.0.0.1", None)],
)
def test_only_a_proxy_may_say_where_a_request_comes_from(tmp_path, provides, peer, believed):
    async def app(scope, receive, send):
        return scope["client"][0]

    config = Http(Service(office(tmp_path), {"proxy_provides_tls": provides}), app).config
    config.load()
    forwarded = b"x-forwarded-for", b"192.0.2.1, 192.0.2.2"  # the client made up the first
    scope = {"type": "http", "client": (peer, 1), "headers": [forwarded]}
    assert asyncio.run(config.loaded_app(scope, None, None)) == (believed or peer)
