"""A client written from docs/protocol.md, with the msgpack package and nothing of stook."""

import socket
from typing import Any

import msgpack


def request(number: int, method: str, **parameters: Any) -> bytes:
    return msgpack.packb([0, number, method, [parameters]], datetime=True)


class Plain:
    def __init__(self, port: int, token: str | None = None, source: str = "127.0.0.1") -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), 20, (source, 0))
        self.send = self.socket.sendall
        self._unpacker = msgpack.Unpacker()
        if token:
            self.greeting = self.result("hello", token=token)

    def receive(self) -> list[Any] | None:
        """None once the server has closed the connection."""
        while (message := next(self._unpacker, None)) is None:
            try:
                data = self.socket.recv(1 << 16)
            except ConnectionResetError:
                return None
            if not data:
                return None
            self._unpacker.feed(data)
        return message

    def result(self, method: str, **parameters: Any) -> Any:
        self.send(request(7, method, **parameters))
        kind, number, error, result = self.receive()
        assert (kind, number, error) == (1, 7, None)
        return result

    def error(self, method: str, **parameters: Any) -> dict[str, Any]:
        self.send(request(7, method, **parameters))
        kind, number, error, result = self.receive()
        assert (kind, number, result) == (1, 7, None)
        return error

    def farewell(self) -> dict[str, Any]:
        """The reason that the server gives for closing the connection."""
        kind, number, error, result = self.receive()
        assert (kind, number, result, self.receive()) == (1, None, None, None)
        return error

    def __enter__(self) -> "Plain":
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()
