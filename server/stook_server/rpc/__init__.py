"""The server's side of the msgpack protocol, which docs/protocol.md describes."""
