import pytest

from support.writing import in_store, make_photos, place

__all__ = ["in_store", "place"]


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """An empty cache for each test."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("FASTREC_CACHE", str(folder))
    return folder


@pytest.fixture
def photos(tmp_path):
    """24 images of two classes and of many sizes, which a test may change."""
    return make_photos(tmp_path / "photos")
