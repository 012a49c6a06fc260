"""Clients of `stook serve`. docs/protocol.md describes what they send."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ssl import SSLContext

    from stook.wire.async_client import AsyncClient
    from stook.wire.client import Client


def connect(
    address: str, *, token: str | None = None, ssl: SSLContext | None = None, timeout: float = 60
) -> Client:
    """Connects to stook://HOST:PORT, stooks://HOST:PORT (TLS) or unix:///PATH.

    `timeout` is how many seconds to wait for the server, in each call.
    """
    from stook.wire.client import Client

    return Client(address, token, ssl, timeout)


def connect_async(
    address: str, *, token: str | None = None, ssl: SSLContext | None = None, timeout: float = 60
) -> AsyncClient:
    """The asyncio twin of `connect`. Await it, use it in `async with`, or just call it."""
    from stook.wire.async_client import AsyncClient

    return AsyncClient(address, token, ssl, timeout)
