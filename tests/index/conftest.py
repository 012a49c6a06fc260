import pytest

import stook


@pytest.fixture
def catalog(tmp_path):
    """An empty catalog, which must be sound when the test is over."""
    catalog = stook.Catalog.create(tmp_path / "main", language="en")
    yield catalog
    assert stook.check(catalog.path) == []
