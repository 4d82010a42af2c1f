import pytest

from support.writing import make_photos


@pytest.fixture
def photos(tmp_path):
    """24 images of two classes, which a test may change."""
    return make_photos(tmp_path / "photos")


@pytest.fixture
def out(tmp_path):
    """An empty folder to hold destinations, so that any litter beside them shows."""
    (tmp_path / "out").mkdir()
    return tmp_path / "out"
