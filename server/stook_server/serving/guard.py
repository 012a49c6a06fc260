"""The time limits that a connection is held to, whatever it speaks."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import ClassVar

from stook.errors import Error
from stook.wire.errors import ProtocolError
from stook_server.serving.service import Service

SLOWEST_UPLOAD = 16 << 10
"""In bytes a second. A large request earns time at this rate."""
LINGER_SECONDS = 1
WRITE_BUFFER = 64 << 10


class Guarded(asyncio.Protocol):
    """A subclass keeps `began`, `received` and `active` up to date; `patrol` acts on them."""

    INTERFACE: ClassVar[str]
    transport: asyncio.Transport

    def __init__(self, service: Service) -> None:
        self.service = service
        self.on_lost: Callable[[], None] = lambda: None
        self.unwelcome: Error | None = None
        """Set before it connects, to tell the client why it is turned away."""
        self.active = monotonic()
        self.began: float | None = self.active
        """Since when a request has been awaited or arriving. None between requests."""
        self.received = 0
        self.connected = False
        self.refused_at: float | None = None
        self._unsent = 0
        self._moved = self.active

    @property
    def working(self) -> bool:
        """Whether the client is waiting for the server."""
        raise NotImplementedError

    def say_refusal(self, error: Error) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Closes once what is under way has been answered."""
        raise NotImplementedError

    def opened(self) -> None:
        self.connected = True
        self.transport.set_write_buffer_limits(WRITE_BUFFER)
        if self.unwelcome:
            self.refuse(self.unwelcome, "connections")

    def lost(self) -> None:
        self.connected = False
        self.on_lost()

    def drained(self) -> None:
        self._moved = monotonic()

    def refuse(self, error: Error, reason: str | None = None) -> None:
        """Says why, then discards input for a moment: closing at once would reset the
        connection, and the client might never read the reason."""
        if self.refused_at is not None or self.transport.is_closing():
            return
        self.refused_at = monotonic()
        if reason:
            self.service.metrics.refused(self.INTERFACE, reason)
        self.say_refusal(error)
        if self.transport.is_closing():
            return
        self.transport.resume_reading()
        if self.transport.can_write_eof():
            with suppress(OSError):
                self.transport.write_eof()

    def patrol(self, now: float) -> None:
        limits = self.service.limits
        unsent = self.transport.get_write_buffer_size()
        if not unsent or unsent < self._unsent:
            self._moved = now
        self._unsent = unsent
        if self.refused_at is not None:
            if now - self.refused_at > LINGER_SECONDS:
                self.transport.abort()
        elif now - self._moved > limits.request_seconds:
            self.service.metrics.refused(self.INTERFACE, "slow")
            self.transport.abort()
        elif self.began is not None:
            if now - self.began > limits.request_seconds + self.received / SLOWEST_UPLOAD:
                late = f"the request did not arrive within {limits.request_seconds:g} s"
                self.refuse(SlowError(late), "slow")
        elif self.working or unsent:
            self.active = now
        elif now - self.active > limits.idle_seconds:
            self.transport.close()


class SlowError(ProtocolError):
    """A request took too long to arrive."""
