import pytest

import fastrec
from support.writing import in_store, place

__all__ = ["in_store", "place"]


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """An empty cache for each test."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("FASTREC_CACHE", str(folder))
    return folder


@pytest.fixture
def write():
    """write(dst, records, **options): records written by fastrec. Returns dst."""

    def run(dst, records, **options):
        with fastrec.Writer(dst, **options) as writer:
            writer.write_many(records)
        return dst

    return run
