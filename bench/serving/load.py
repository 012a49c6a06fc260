"""The load generator. Each connection sends its next request when its last is answered."""

import asyncio
import socket
from collections.abc import Iterator, Sequence
from itertools import cycle
from time import perf_counter
from typing import Any, Literal, NamedTuple

import httptools
import msgpack
import msgspec
import numpy as np
import uvloop

from bench.files import BenchError


class Target(NamedTuple):
    """Requests are encoded beforehand, to leave the CPU to the server."""

    protocol: Literal["msgpack", "http"]
    port: int
    requests: Sequence[bytes]
    greeting: bytes = b""


class Rate(NamedTuple):
    per_second: float
    median_ms: float
    p99_ms: float


class _Client(asyncio.Protocol):
    def __init__(self, requests: Iterator[bytes], bodies: list[bytes] | None) -> None:
        self.seconds: list[float] = []
        self.done = asyncio.get_running_loop().create_future()
        self.end = 0.0
        self._requests = requests
        self._bodies = bodies
        self._sent = 0.0

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def connection_lost(self, error: Exception | None) -> None:
        self.fail(f"the connection was closed ({error})")

    def fail(self, cause: object) -> None:
        if not self.done.done():
            self.done.set_exception(BenchError(f"a request failed: {cause}"))

    def send_next(self) -> None:
        self._sent = perf_counter()
        if self._sent < self.end and (request := next(self._requests, None)):
            self.transport.write(request)
        elif not self.done.done():
            self.done.set_result(None)

    def answered(self, body: bytes) -> None:
        self.seconds.append(perf_counter() - self._sent)
        if self._bodies is not None:
            self._bodies.append(body)
        self.send_next()


class _MsgpackClient(_Client):
    def connection_made(self, transport: Any) -> None:
        self.transport, self._body = transport, b""
        self._scanner = msgpack.Unpacker()

    def data_received(self, data: bytes) -> None:
        self._scanner.feed(data)
        try:
            self._scanner.skip()
        except msgpack.OutOfData:
            self._body += data
            return
        body, self._body = self._body + data, b""
        if body[:4] == b"\x94\x01\x01\xc0":  # the answer to request 1, with no error
            self.answered(body)
        else:
            self.fail(msgpack.unpackb(body))


class _HttpClient(_Client):
    def connection_made(self, transport: Any) -> None:
        self.transport, self._body = transport, b""
        self._parser = httptools.HttpResponseParser(self)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        body, self._body = self._body, b""
        if self._parser.get_status_code() == 200:
            self.answered(body)
        else:
            self.fail(body[:500])


def measure(target: Target, connections: int, seconds: float) -> Rate:
    took, times = uvloop.run(_run(target, cycle(target.requests), connections, seconds, None))
    median, p99 = np.percentile(times, [50, 99]) * 1000
    return Rate(len(times) / took, float(median), float(p99))


def answers(target: Target) -> list[Any]:
    """To each request once, in order."""
    bodies: list[bytes] = []
    uvloop.run(_run(target, iter(target.requests), 1, float("inf"), bodies))
    if target.protocol == "http":
        return list(map(msgspec.json.decode, bodies))
    return [msgspec.msgpack.decode(body)[3] for body in bodies]


async def _run(
    target: Target,
    requests: Iterator[bytes],
    connections: int,
    seconds: float,
    bodies: list[bytes] | None,
) -> tuple[float, list[float]]:
    kind = _HttpClient if target.protocol == "http" else _MsgpackClient
    loop, clients = asyncio.get_running_loop(), []
    for _ in range(connections):
        link = socket.create_connection(("127.0.0.1", target.port))
        if target.greeting:
            link.sendall(target.greeting)
            link.recv(1 << 16)
        clients.append((await loop.create_connection(lambda: kind(requests, bodies), sock=link))[1])
    start = perf_counter()
    for client in clients:
        client.end = start + seconds
        client.send_next()
    try:
        await asyncio.gather(*(client.done for client in clients))
        return perf_counter() - start, [time for client in clients for time in client.seconds]
    finally:
        for client in clients:
            client.done.cancel()
            client.transport.abort()
