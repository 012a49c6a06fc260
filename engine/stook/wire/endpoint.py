"""What the two clients share: the server's address, the greeting, and when to try again."""

from __future__ import annotations

import time
from collections.abc import Iterator
from ssl import SSLCertVerificationError, SSLContext, create_default_context
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec

from stook.errors import Error, UsageError
from stook.wire import messages
from stook.wire.errors import ProtocolError, TooLargeError, UnreachableError, from_wire

DEFAULT_PORT = 8441
RECONNECT_SECONDS = 5
MOST_SENDS = 3

_encode = msgspec.msgpack.Encoder().encode


class Response(NamedTuple):
    kind: int
    id: int | None
    """None if the server is closing the connection, and `error` says why."""
    error: dict[str, Any] | None
    value: Any

    def result(self) -> Any:
        if self.error:
            raise from_wire(self.error)
        return self.value


_decode = msgspec.msgpack.Decoder(Response).decode


def decode(frame: bytearray) -> Response:
    try:
        return _decode(frame)
    except msgspec.DecodeError as error:
        raise ProtocolError(f"the server's answer is not understood: {error}") from None


class Endpoint:
    def __init__(self, address: str, token: str | None, ssl: SSLContext | None) -> None:
        wrong = UsageError(
            "a server's address is stook://HOST:PORT, stooks://HOST:PORT or unix:///PATH, "
            "with the token given apart"
        )
        try:
            parts = urlsplit(address.strip())
            self.host, self.port = parts.hostname or "", parts.port or DEFAULT_PORT
        except (ValueError, AttributeError):
            raise wrong from None
        self.path = unquote(parts.path) if parts.scheme == "unix" else None
        if self.path:
            fit = not parts.netloc
        else:
            fit = parts.scheme in ("stook", "stooks") and bool(self.host) and parts.path in "/"
        if not fit or "@" in parts.netloc or parts.query:
            raise wrong
        if ssl and parts.scheme != "stooks":
            raise UsageError("`ssl` is for an address that starts with stooks://")
        self.ssl = (ssl or create_default_context()) if parts.scheme == "stooks" else None
        self.address = address
        self.catalogs: list[str] = []
        self._size_limit: int | None = None
        self.hello = self.request(0, "hello", messages.Hello(token=token))

    def request(self, number: int, method: str, message: messages.Message) -> bytes:
        try:
            frame = _encode((messages.REQUEST, number, method, (message,)))
        except (TypeError, OverflowError, UnicodeError) as error:
            raise UsageError(f"the request cannot be sent: {error}") from None
        return frame

    def check_size(self, frame: bytes) -> None:
        if self._size_limit and len(frame) > self._size_limit:
            raise TooLargeError(
                f"the request has {len(frame):,} bytes, and the server's limit is "
                f"{self._size_limit:,}; send less at a time"
            )

    def greeted(self, response: Response) -> None:
        greeting = response.result()
        if not isinstance(greeting, dict) or greeting.get("protocol") != messages.PROTOCOL:
            raise ProtocolError(f"{self.address} does not speak protocol {messages.PROTOCOL}")
        self.catalogs, self._size_limit = greeting["catalogs"], greeting["request_size"]

    def pauses(self, timeout: float) -> Iterator[float]:
        """How long to wait before each further try at connecting. A first connection gets none."""
        end = time.monotonic() + min(timeout, RECONNECT_SECONDS)
        pause = 0.02
        while self._size_limit and time.monotonic() + pause < end:
            yield pause
            pause = min(2 * pause, 0.5)

    def failure(self, error: OSError) -> Error:
        if isinstance(error, TimeoutError):
            return UnreachableError(f"{self.address} did not answer in time")
        if isinstance(error, SSLCertVerificationError):
            return UnreachableError(f"cannot trust {self.address}: {error.verify_message}")
        return UnreachableError(f"cannot reach {self.address}: {error.strerror or error}")

    def closed(self) -> ConnectionResetError:
        tls = self._size_limit is None and not self.ssl and not self.path
        hint = "; if it uses TLS, its address starts with stooks://" if tls else ""
        return ConnectionResetError(f"it closed the connection{hint}")
