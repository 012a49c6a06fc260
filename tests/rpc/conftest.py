import pytest

from serving.running import office, serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = office(tmp_path_factory.mktemp("home"), '[server]\nsocket = "rpc.sock"\n')
    with serving(home, workers=2) as running:
        yield running
