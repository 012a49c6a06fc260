"""Cuts a stream into msgpack values without building them, whatever sizes they claim."""

import msgpack

from stook.wire.errors import ProtocolError

_ARRAY_OF_FOUR = 0x94
_READ_SIZE = 1 << 16


class Frames:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._scanner = msgpack.Unpacker(read_size=4096, max_buffer_size=0)
        self.buffer = bytearray()
        """What has not been taken."""
        self._start = 0
        self._grown = False

    def feed(self, data: bytes) -> None:
        self._scanner.feed(data)
        self.buffer += data
        self._grown |= len(self.buffer) > _READ_SIZE

    def take(self) -> bytearray | None:
        """The next message, if all of it has arrived."""
        buffer = self.buffer
        if not buffer:
            return None
        if buffer[0] != _ARRAY_OF_FOUR:
            raise ProtocolError("a message is a msgpack array of four values")
        try:
            self._scanner.skip()
        except msgpack.OutOfData:
            return None
        except ValueError:
            raise ProtocolError("a message is not valid msgpack, or nests too deeply") from None
        end = self._scanner.tell()
        size, self._start = end - self._start, end
        frame = buffer[:size]
        del buffer[:size]
        if self._grown and not buffer:
            self.clear()  # the scanner never gives memory back
        return frame
