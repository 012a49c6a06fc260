"""One OpenSearch node on loopback, with the passages in one segment of one shard."""

import os
import pwd
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from bench.files import BenchError, progress, run
from bench.workload import Workload
from bench.workload.permissions import NO_USER
from bench.workload.queries import Op

VERSION = "3.5.0"
INDEX = "passages"
BULK = 5000
START_SECONDS = 180

_KEYWORDS = {"type": "keyword", "doc_values": False}
_DEFINITION = {
    "settings": {
        "number_of_shards": 1,
        "number_of_replicas": 0,
        "refresh_interval": -1,
        "requests.cache.enable": False,
        "translog.durability": "async",
        "merge.policy": "log_byte_size",  # keeps the passages in order
        "analysis": {
            "tokenizer": {"runs": {"type": "pattern", "pattern": r"[\p{L}\p{N}]+", "group": 0}},
            "analyzer": {"default": {"tokenizer": "runs", "filter": ["lowercase"]}},
        },
    },
    "mappings": {
        "_source": {"includes": ["body"]},
        "properties": {
            "url": {"type": "keyword", "index": False},
            "body": {"type": "text"},
            "allow": _KEYWORDS,
            "deny": _KEYWORDS,
        },
    },
}


def default_folder(data: Path) -> Path:
    """OpenSearch does not run as root, and other users cannot enter root's home."""
    return Path("/var/cache/stook-bench") if os.geteuid() == 0 else data


def query(op: Op, terms: list[str]) -> dict[str, Any]:
    words = " ".join(terms)
    if op == "prefix":
        return {"prefix": {"body": words}}
    if op == "phrase":
        return {"match_phrase": {"body": words}}
    return {"match": {"body": {"query": words, "operator": "or" if op == "or" else "and"}}}


class Node:
    def __init__(self, port: int, pid: int) -> None:
        self.port = port
        self.pid = pid

    def ask(self, method: str, path: str, body: object = None) -> Any:
        data = body if isinstance(body, bytes | None) else msgspec.json.encode(body)
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=3600)) as connection:
            connection.request(method, path, data, {"content-type": "application/json"})
            response = connection.getresponse()
            answer = response.read()
        if response.status != 200:
            raise BenchError(f"OpenSearch answered {method} {path} with {answer[:500]!r}")
        return msgspec.json.decode(answer)

    def ensure_index(self, workload: Workload) -> None:
        """The aliases, one for each user, are made last: they mark an index that is whole."""
        corpus = workload.corpus_file.stat()
        stamp = f"corpus-{corpus.st_size}-{corpus.st_mtime_ns}"
        if stamp not in self.ask("GET", "/_alias").get(INDEX, {}).get("aliases", {}):
            self._build(workload)
            filters = {user: _filter(held) for user, held in workload.permissions.users.items()}
            aliases = filters | {NO_USER: {}, stamp: {}}
            actions = [{"add": {"index": INDEX, "alias": a, **f}} for a, f in aliases.items()]
            self.ask("POST", "/_aliases", {"actions": actions})
        self.ask("GET", f"/_cluster/health/{INDEX}?wait_for_status=green&timeout=120s")

    def _build(self, workload: Workload) -> None:
        progress("Building OpenSearch's index, once")
        self.ask("DELETE", f"/{INDEX}?ignore_unavailable=true")
        self.ask("PUT", f"/{INDEX}", _DEFINITION)
        documents = (
            {"url": passage.url, "body": passage.body, "allow": folder.allow, "deny": folder.deny}
            for passage, folder in workload.passages_with(lambda folder: folder)
        )
        while batch := list(islice(documents, BULK)):
            lines = b"".join(b'{"index":{}}\n%s\n' % msgspec.json.encode(one) for one in batch)
            if self.ask("POST", f"/{INDEX}/_bulk?filter_path=errors", lines)["errors"]:
                raise BenchError("OpenSearch refused some passages")
        for step in "_refresh", "_forcemerge?max_num_segments=1", "_refresh", "_flush":
            self.ask("POST", f"/{INDEX}/{step}")


def _filter(groups: set[int]) -> dict[str, Any]:
    held = list(map(str, sorted(groups)))
    allowed, denied = {"terms": {"allow": held}}, {"terms": {"deny": held}}
    return {"filter": {"bool": {"filter": allowed, "must_not": denied}}}


@contextmanager
def running(folder: Path) -> Iterator[Node]:
    program, state = _installed(folder / "opensearch"), folder / "opensearch-state"
    home = program / "libexec" / "opensearch"
    account: dict[str, Any] = {}
    state.mkdir(exist_ok=True)
    (home / "plugins").mkdir(exist_ok=True)  # it has none, so no security plug-in either
    shutil.copytree(home / "config", state / "config", dirs_exist_ok=True)
    options = (home / "config" / "jvm.options").read_text().splitlines()
    kept = [line for line in options if "logs/gc.log" not in line]
    (state / "config" / "jvm.options").write_text("\n".join(kept))
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        for path in state, state / "config":
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
    port = _free_port()
    settings = {
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": _free_port(),
        "discovery.type": "single-node",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
        "path.data": state / "data",
        "path.logs": state / "logs",
    }
    environment = {
        "PATH": os.defpath,
        "OPENSEARCH_JAVA_HOME": str(program / "lib" / "jvm"),
        "OPENSEARCH_PATH_CONF": str(state / "config"),
        "OPENSEARCH_JAVA_OPTS": "-Xms2g -Xmx2g",
    }
    command = [home / "bin" / "opensearch", *(f"-E{k}={v}" for k, v in settings.items())]
    log = folder / "opensearch.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command, cwd=state, env=environment, stdout=output, stderr=output, **account
        ) as process,
    ):
        try:
            node = Node(port, process.pid)
            _await_start(node, process, log)
            yield node
        finally:
            process.terminate()


def _installed(program: Path) -> Path:
    if not (program / "bin" / "opensearch").exists():
        progress("Installing OpenSearch from conda-forge")
        packages = [f"opensearch={VERSION}", "openjdk=25"]
        options = ["-qy", "--always-copy", "-p", program, "-c", "conda-forge"]
        run(["micromamba", "create", *options, *packages], "cannot install OpenSearch")
    return program


def _await_start(node: Node, process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError, BenchError):
            node.ask("GET", "/_cluster/health?wait_for_status=yellow")
            return
        time.sleep(0.2)
    raise BenchError(f"OpenSearch did not start: see {log}")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
