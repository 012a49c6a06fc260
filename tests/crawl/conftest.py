import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from crawl.rig import Rig
from stook.crawl.indexer import Indexer
from stook.sources.local import LocalSource


@pytest.fixture
def open_folder():
    """Unlike tmp_path, which other users cannot reach."""
    umask = os.umask(0o022)
    base = Path(tempfile.mkdtemp(prefix="stook-test-", dir="/tmp")).resolve()
    base.chmod(0o755)
    yield base
    os.umask(umask)
    subprocess.run(["chmod", "-R", "u+rwx", base], check=True)
    subprocess.run([shutil.which("rm"), "-rf", base], check=True)  # rmtree recurses


@pytest.fixture
def rig(open_folder):
    return Rig(open_folder)


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that crawls have fetched, and of those they have extracted."""

    class Reads:
        fetched, extracted = [], []

        def take(self):
            taken = sorted(self.fetched), sorted(self.extracted)
            self.fetched.clear()
            self.extracted.clear()
            return taken

    fetch, record = LocalSource.fetch, Indexer.record

    def watched_fetch(self, urls, limit):
        Reads.fetched += [url.rpartition("/")[2] for url in urls]
        return fetch(self, urls, limit)

    def watched_record(self, item, *others):
        Reads.extracted.append(item.name)
        return record(self, item, *others)

    monkeypatch.setattr(LocalSource, "fetch", watched_fetch)
    monkeypatch.setattr(Indexer, "record", watched_record)
    return Reads()
