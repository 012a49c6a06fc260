"""The same requests, as each server takes them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

import msgspec

from bench.engines.model import TOP
from bench.engines.stook import query_text
from bench.serving import opensearch
from bench.serving.load import Target
from bench.serving.server import Server
from bench.workload.queries import Op

Queries = Sequence[tuple[Op, list[str]]]
SNIPPET_CHARACTERS = 200


class Shape(NamedTuple):
    """What a request asks for."""

    title: str
    fields: tuple[str, ...]
    count: bool


SHAPES = {
    "addresses": Shape("Ten addresses", ("url", "score"), count=False),
    "page": Shape("Ten snippets and the count", ("url", "score", "snippet", "highlights"), True),
}
COUNTED = Shape("", ("url",), count=True)


class Contender(NamedTuple):
    name: str
    target: Callable[[Queries, Shape, str], Target]
    """For some queries, a shape and a user."""
    found: Callable[[Any], tuple[int, int]]
    """The total and the number of hits in an answer."""


def over_msgpack(server: Server) -> Contender:
    def call(method: str, **values: object) -> bytes:
        return msgspec.msgpack.encode([0, 1, method, [values]])

    def target(queries: Queries, shape: Shape, user: str) -> Target:
        options = {"limit": TOP, "count": shape.count, "fields": shape.fields, "suggest": False}
        requests = [call("search", query=query_text(*query), **options) for query in queries]
        return Target(
            "msgpack", server.rpc_port, requests, call("hello", token=server.tokens[user])
        )

    return Contender("stook, msgpack", target, _found)


def over_http(server: Server) -> Contender:
    def target(queries: Queries, shape: Shape, user: str) -> Target:
        options = {
            "limit": TOP,
            "count": str(shape.count).lower(),
            "fields": shape.fields,
            "suggest": "false",
        }
        head = f"Host: 127.0.0.1\r\nAuthorization: Bearer {server.tokens[user]}\r\n"
        parameters = (urlencode({"q": query_text(*query), **options}, True) for query in queries)
        requests = [
            f"GET /api/search?{text} HTTP/1.1\r\n{head}\r\n".encode() for text in parameters
        ]
        return Target("http", server.port, requests)

    return Contender("stook, HTTP", target, _found)


def peer(node: opensearch.Node) -> Contender:
    def target(queries: Queries, shape: Shape, user: str) -> Target:
        options: dict[str, Any] = {
            "size": TOP,
            "track_total_hits": shape.count,
            "_source": False,
            "docvalue_fields": ["url"],
        }
        if "snippet" in shape.fields:
            fragment = {"number_of_fragments": 1, "fragment_size": SNIPPET_CHARACTERS}
            options["highlight"] = {"fields": {"body": fragment}}
        else:
            options["stored_fields"] = "_none_"
        head = (
            f"POST /{user}/_search HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
        ).encode()
        bodies = (msgspec.json.encode({"query": opensearch.query(*q), **options}) for q in queries)
        return Target("http", node.port, [head % (len(body), body) for body in bodies])

    def found(answer: Any) -> tuple[int, int]:
        return answer["hits"]["total"]["value"], len(answer["hits"]["hits"])

    return Contender("OpenSearch", target, found)


def _found(answer: Any) -> tuple[int, int]:
    return answer["total"], len(answer["hits"])
