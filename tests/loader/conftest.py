import pytest

from support.loading import numbered
from support.writing import in_store

__all__ = ["in_store"]


@pytest.fixture(scope="session")
def numbers(tmp_path_factory):
    """numbers(n): a dataset of the ids 0 to n - 1."""
    whole = numbered(tmp_path_factory.mktemp("numbers") / "n.tfrecord", 10_000)
    return lambda count: whole.subset(slice(count))
