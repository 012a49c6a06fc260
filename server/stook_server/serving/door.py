"""Accepts a worker's share of the connections, up to the limits."""

import asyncio
import ipaddress
import logging
import socket
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

from stook.wire.errors import BusyError
from stook_server.causes import cause_of
from stook_server.serving.guard import LINGER_SECONDS, Guarded
from stook_server.serving.service import Service
from stook_server.serving.tls import Certificate

DEFER_SECONDS = 0.003
"""How long a worker leaves a new connection to one that has fewer."""
MOST_AT_ONCE = 32
MOST_TURNED_AWAY = 64
"""Clients that are being told of the limit. Further ones are closed on without a word."""

log = logging.getLogger("stook")


class Listener(NamedTuple):
    socket: socket.socket
    interface: str
    connection: Callable[[], Guarded]
    certificate: Certificate | None


class Door:
    def __init__(self, service: Service, listeners: list[Listener]) -> None:
        self._service = service
        self._loop = asyncio.get_running_loop()
        self._listeners = listeners
        self._proxies = [
            ipaddress.ip_network(proxy, strict=False) for proxy in service.settings.server.proxies
        ]
        self._connections: set[Guarded] = set()
        self._handshakes: set[asyncio.Task[None]] = set()
        self._by_address: Counter[str] = Counter()
        self._turned_away = 0
        self._open = True
        for listener in listeners:
            self._watch(listener)

    def patrol(self) -> None:
        now = monotonic()
        for connection in list(self._connections):
            if connection.connected:
                connection.patrol(now)

    async def close(self, seconds: float) -> None:
        """Gives the requests that are under way `seconds` to be answered."""
        self._open = False
        for listener in self._listeners:
            self._loop.remove_reader(listener.socket)
            listener.socket.close()
        for handshake in self._handshakes:
            handshake.cancel()
        end = monotonic() + seconds
        for connection in list(self._connections):
            if connection.connected:
                connection.finish()
        while any(each.connected for each in self._connections) and monotonic() < end:
            await asyncio.sleep(0.01)
            self.patrol()
        for connection in list(self._connections):
            if connection.connected:
                connection.transport.abort()

    def _watch(self, listener: Listener) -> None:
        if self._open:
            self._loop.add_reader(listener.socket, self._knock, listener)

    def _knock(self, listener: Listener) -> None:
        # Left to the kernel, the worker that wakes first would take nearly every connection.
        if self._service.metrics.has_fewest(listener.interface):
            self._accept(listener)
        else:
            self._loop.remove_reader(listener.socket)
            self._loop.call_later(DEFER_SECONDS, self._accept_leftovers, listener, 1)

    def _accept_leftovers(self, listener: Listener, most: int) -> None:
        if not self._open:
            return
        self._watch(listener)
        for _ in range(most):
            if not self._accept(listener):
                return
        # The others are not keeping up, so take more each time.
        self._loop.remove_reader(listener.socket)
        more = min(2 * most, MOST_AT_ONCE)
        self._loop.call_later(DEFER_SECONDS, self._accept_leftovers, listener, more)

    def _accept(self, listener: Listener) -> bool:
        try:
            client, peer = listener.socket.accept()
        except (BlockingIOError, ConnectionError):
            return False
        except OSError as error:  # out of descriptors or memory
            log.error("cannot accept a connection: %s", cause_of(error))
            self._loop.remove_reader(listener.socket)
            self._loop.call_later(1, self._watch, listener)
            return False
        address = self._limited_address(peer)
        objection = self._objection(address)
        if objection and self._turned_away >= MOST_TURNED_AWAY:
            self._service.metrics.refused(listener.interface, "connections")
            client.close()
            return True
        connection = listener.connection()
        connection.unwelcome = objection
        self._enrol(connection, address)
        task = self._loop.create_task(self._connect(listener, client, connection))
        self._handshakes.add(task)
        task.add_done_callback(self._handshakes.discard)
        return True

    def _limited_address(self, peer: object) -> str | None:
        if not isinstance(peer, tuple):
            return None
        address = ipaddress.ip_address(peer[0])
        address = getattr(address, "ipv4_mapped", None) or address
        return None if any(address in proxy for proxy in self._proxies) else str(address)

    def _objection(self, address: str | None) -> BusyError | None:
        limits = self._service.limits
        if self._service.metrics.connections() >= limits.connections:
            return BusyError(f"the server is at its limit of {limits.connections:,} connections")
        if address and self._by_address[address] >= limits.connections_per_address:
            return BusyError("this address is at its limit of connections")
        return None

    def _enrol(self, connection: Guarded, address: str | None) -> None:
        def count(change: int) -> None:
            if connection.unwelcome:
                self._turned_away += change
                return
            self._service.metrics.connected(connection.INTERFACE, change)
            if address:
                self._by_address[address] += change
                if not self._by_address[address]:
                    del self._by_address[address]

        def release() -> None:
            if connection in self._connections:
                self._connections.remove(connection)
                count(-1)

        self._connections.add(connection)
        count(1)
        connection.on_lost = release

    async def _connect(self, listener: Listener, client: socket.socket, made: Guarded) -> None:
        seconds = LINGER_SECONDS if made.unwelcome else self._service.limits.request_seconds
        tls = listener.certificate
        with suppress(OSError):  # a failed handshake is the client's to report
            await self._loop.connect_accepted_socket(
                lambda: made,
                client,
                ssl=tls.context if tls else None,
                ssl_handshake_timeout=seconds if tls else None,
                ssl_shutdown_timeout=seconds if tls else None,
            )
        if not made.connected:
            made.on_lost()
