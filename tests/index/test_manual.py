"""The Python examples in the manual run."""

import re
from pathlib import Path

import pytest

import stook

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_example_leaves_a_catalog_that_staff_can_search(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1], {})
    assert (
        stook.Catalog.open("hr.catalog").count("leave", viewer=stook.Viewer(["group:staff"])) == 1
    )
