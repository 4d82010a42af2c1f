import pytest

from support.bucket import serving, write_numbered


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Holds the bucket `data`, with a dataset that tests only read."""
    folder = tmp_path_factory.mktemp("buckets")
    write_numbered(folder / "data" / "records")
    return folder


@pytest.fixture
def server(root):
    with serving(root) as running:
        yield running


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"
