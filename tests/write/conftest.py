import pytest

from support.failing_disk import run_on_mount
from support.writing import in_store, make_photos, place

__all__ = ["in_store", "place", "run_on_mount"]


@pytest.fixture
def photos(tmp_path):
    """24 images of two classes, which a test may change."""
    return make_photos(tmp_path / "photos")


@pytest.fixture
def out(tmp_path):
    """An empty folder to hold destinations, so that any litter beside them shows."""
    (tmp_path / "out").mkdir()
    return tmp_path / "out"
