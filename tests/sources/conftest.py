import warnings

import pytest

from support.archives import converted, files_of
from support.writing import in_store, make_photos, place

__all__ = ["in_store", "place"]


@pytest.fixture(autouse=True)
def quiet_workspace(tmp_path, monkeypatch):
    """Each test works in its own folder, and a warning that it does not expect fails it."""
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return make_photos(tmp_path_factory.mktemp("photos"), 12)


@pytest.fixture
def files(folder):
    return files_of(folder)


@pytest.fixture(scope="session")
def expected(folder, tmp_path_factory):
    return converted(folder, tmp_path_factory.mktemp("expected") / "out")
