import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx
import pytest

from web.rig import Site, eventually


@pytest.fixture(scope="session")
def site() -> Iterator[Site]:
    # Not under tmp_path, whose folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="stook-site-", dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        site = Site(Path(folder))
        with site.serving():
            yield site


@pytest.fixture
def alice(site: Site) -> Iterator[httpx.Client]:
    with site.client("alice") as client:
        yield client


@pytest.fixture
def bob(site: Site) -> Iterator[httpx.Client]:
    with site.client("bob") as client:
        yield client


@pytest.fixture
def stranger(site: Site) -> Iterator[httpx.Client]:
    with site.client() as client:
        yield client


@pytest.fixture
def configure(site: Site, stranger: httpx.Client) -> Iterator[Callable[..., None]]:
    """Adds to the settings, and waits until the server has taken them up."""

    def answers_to_marker() -> bool:
        return stranger.get("/opensearch.xml", headers={"host": "marker.example"}).is_success

    def apply(server: str = "", tables: str = "") -> None:
        site.configure(f'[server]\nhosts = ["marker.example"]\n{server}\n{tables}')
        eventually(answers_to_marker)

    yield apply
    site.configure("")
    eventually(lambda: not answers_to_marker())
