import pickle
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import stook
from stook.crawl import Rules, SourceSettings, crawl, last_outcome, log
from stook.sources.web import WebSettings, client
from web_crawl.servers import Site

STAFF = stook.Viewer(["user:ann", "group:staff"])


class Crawler:
    """One source and its catalog. Addresses are shown without their scheme and host."""

    def __init__(self, folder):
        self.state = folder / "state"
        self.path = folder / "main"
        stook.Catalog.create(self.path, language="en")

    def __call__(self, *starts, readers=None, rules=(), source=None, options=None, **web):
        rules = rules if isinstance(rules, Rules) else Rules(rules=tuple(rules))
        self.settings = SourceSettings(
            name="web",
            start=starts,
            readers=readers,
            rules=rules,
            web=WebSettings(**web),
            **source or {},
        )
        return self.again(**options or {})

    def again(self, **options):
        tally = crawl(self.catalog, self.settings, self.state, **options)
        assert tally.found == tally.done + tally.unfinished
        return tally

    @property
    def catalog(self):
        return stook.Catalog.open(self.path)

    @property
    def urls(self):
        return sorted(listing.url for listing in self.catalog.listings())

    @property
    def paths(self):
        return sorted(map(path_of, self.urls))

    def hits(self, query, viewer=STAFF):
        return sorted(path_of(hit.url) for hit in self.search(query, viewer))

    def search(self, query, viewer=STAFF):
        return self.catalog.search(query, viewer=viewer, limit=1000).hits

    def fate(self, url):
        record = last_outcome("main", self.state, url)
        return record and f"{record.outcome}: {record.message}"

    @property
    def log(self):
        return "\n".join(f"{r.url} {r.outcome}: {r.message}" for r in log("main", self.state))


def path_of(url):
    return "/" + url.split("/", 3)[3]


class _InProcess(ThreadPoolExecutor):
    def __init__(self, workers, **limits):
        super().__init__(1)

    def submit(self, job, data):
        return super().submit(pickle.loads(pickle.dumps(job)), data)


@pytest.fixture
def crawler(tmp_path, monkeypatch):
    """Starts no worker processes, and backs off only briefly."""
    monkeypatch.setattr("stook.crawl.indexer.WorkerPool", _InProcess)
    monkeypatch.setattr(client, "BACK_OFF", (0.01, 0.02))
    return Crawler(tmp_path)


@pytest.fixture
def serve():
    sites = []

    def serve(routes, **options):
        sites.append(Site(routes, **options))
        return sites[-1]

    yield serve
    for site in sites:
        site.stop()


@pytest.fixture
def open_folder():
    """One that a server can read after dropping root."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)
