"""Bad clients are refused at the stated limits, and good ones are served meanwhile."""

import socket
from contextlib import ExitStack, suppress

import msgpack
import pytest

from rpc.plain import Plain, request
from serving.running import document, eventually, fill, office, serving

SETTINGS = """
[server.limits]
connections = 12
connections_per_address = 3
request_size = 20000
push_size = 200000
request_seconds = 0.5
idle_seconds = 1.5
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    home = office(tmp_path_factory.mktemp("home"), SETTINGS)
    fill(home, "main", document("long", "verbose " * 20_000))
    with serving(home) as running:
        running.admin = running.token("admin", "search")
        yield running


@pytest.fixture
def server(shared):
    """Each test ends with the server whole, and with no connection left over."""
    yield shared
    eventually(lambda: metric(shared, 'stook_connections{interface="msgpack"}') == 0)
    eventually(lambda: metric(shared, 'stook_connections{interface="http"}') == 1)
    assert metric(shared, "stook_worker_starts_total") == 1
    with Plain(shared.rpc_port, shared.admin) as client:
        assert client.result("count", query="leave") == 1


def metric(server, name):
    lines = server.get("/metrics", server.admin)[1].splitlines()
    return next((float(line.split()[-1]) for line in lines if line.startswith(name)), None)


def exchange(server, *pieces):
    """All that the HTTP port answers until it closes."""
    with socket.create_connection(("127.0.0.1", server.port), 20) as client:
        for piece in pieces:
            client.sendall(piece)
        return b"".join(iter(lambda: client.recv(1 << 16), b""))


@pytest.mark.parametrize(
    "junk",
    [
        b"GET / HTTP/1.1\r\n\r\n",
        b"\x94\xc1",
        b"\x94" + b"\x91" * 3000,
        b"\xdd\xff\xff\xff\xff",
        b"\x94\x00\x01\xa2\xff\xfe\x90",
        msgpack.packb([1, 1, "search", [{}]]),
        msgpack.packb([0, -1, "search", [{}]]),
        msgpack.packb([0, "1", "search", [{}]]),
        msgpack.packb([2, "search", [{}]]),
    ],
    ids=range(9),
)
def test_a_malformed_frame_ends_the_connection_after_earlier_answers(server, junk):
    with Plain(server.rpc_port, server.admin) as client:
        client.send(request(1, "count", query="leave") + junk)
        assert client.receive() == [1, 1, None, 1]
        assert client.farewell()["code"] == "protocol"


@pytest.mark.parametrize(("scope", "limit"), [(None, 4096), ("search", 20_000), ("push", 200_000)])
def test_an_oversized_request_is_refused_before_its_end(server, scope, limit):
    claim = b"\x94\x00\x01\xa6search\x91\xdd\xff\xff\xff\xff"  # a list of four billion
    with Plain(server.rpc_port, scope and server.token(scope)) as client:
        client.send(claim + bytes(limit))
        error = client.farewell()
    assert error == {"code": "too-large", "message": f"a request may have up to {limit:,} bytes"}


def test_silent_and_stalled_clients_are_cut_off(server):
    with (
        Plain(server.rpc_port) as silent,
        Plain(server.rpc_port) as unknown,
        Plain(server.rpc_port, server.admin) as stalled,
        Plain(server.rpc_port, server.admin) as idle,
    ):
        unknown.error("hello", token="wrong")
        stalled.send(request(1, "count", query="leave")[:-1])
        answer = exchange(server, b"GET /healthz HTTP/1.1\r\nHost: loc")
        assert answer.startswith(b"HTTP/1.1 408 ")
        for client in silent, unknown, stalled:
            assert "within 0.5 s" in client.farewell()["message"]
        assert idle.receive() is None


def test_a_client_that_does_not_read_is_not_read_and_then_cut_off(server):
    done = 'stook_requests_total{method="search",outcome="ok"}'
    before = metric(server, done)
    with Plain(server.rpc_port, server.admin) as deaf:
        sent = 0
        with suppress(ConnectionError):
            while sent < 5_000_000:
                deaf.send(request(1, "search", query="leave") * 1000)
                sent += 1000
    assert metric(server, done) - before < sent < 5_000_000


def test_clients_that_vanish_leave_nothing_behind(server):
    for _ in range(3):
        with Plain(server.rpc_port, server.admin) as client:
            client.send(request(1, "preview", url="https://intranet.example/long") * 40)
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1, *[0] * 7]))
    eventually(lambda: metric(server, 'stook_connections{interface="msgpack"}') == 0)


def test_connections_beyond_the_limits_are_told_so(server):
    with ExitStack() as stack:

        def connect(source, token=None):
            return stack.enter_context(Plain(server.rpc_port, token, source))

        held = [connect("127.0.0.2", server.admin) for _ in range(3)]
        assert "this address" in connect("127.0.0.2").farewell()["message"]
        held += [connect("127.0.0.1", server.admin) for _ in range(9)]
        assert connect("127.0.0.1").farewell()["code"] == "busy"
        assert server.get("/healthz") == (503, "the server is at its limit of 12 connections\n")
        assert [client.result("count", query="leave") for client in held] == [1] * 12


HEAD = b"POST /api/documents HTTP/1.1\r\nHost: localhost\r\n"


@pytest.mark.parametrize(
    ("pieces", "status"),
    [
        ([b"\x16\x03\x01 hello"], 400),
        ([HEAD, b"Content-Length: nine\r\n\r\n"], 400),
        ([HEAD, b"Content-Length: 200001\r\n\r\n"], 413),
        ([HEAD, b"Cookie: " + b"a" * 70_000], 431),
        ([HEAD + b"Cookie: " + b"a" * 70_000 + b"\r\n\r\n"], 431),
        ([b"\r\n" * 40_000], 431),
    ],
    ids=range(6),
)
def test_bad_http_is_refused(server, pieces, status):
    assert exchange(server, *pieces).startswith(b"HTTP/1.1 %d " % status)


def test_an_endless_http_body_is_cut_off(server):
    with socket.create_connection(("127.0.0.1", server.port), 20) as client:
        client.sendall(HEAD + b"Transfer-Encoding: chunked\r\n\r\n")
        with pytest.raises(ConnectionError):
            for _ in range(10**7):
                client.sendall(b"1000\r\n" + bytes(0x1000) + b"\r\n")


def test_http_pipelines_up_to_its_limit(server):
    one = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
    last = one.replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n")
    assert exchange(server, one * 50 + last).count(b"HTTP/1.1 200 ") == 51
    with suppress(ConnectionResetError):
        assert exchange(server, one * 1000 + last).count(b"HTTP/1.1 200 ") < 1000
