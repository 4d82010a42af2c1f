import itertools
import warnings

import pytest

import fastrec
from support.inputs import Converted, read_features
from support.writing import in_store

__all__ = ["in_store"]


@pytest.fixture
def convert(tf, tmp_path):
    """convert(src, **options): write in sorted order, and read back with TensorFlow."""
    numbers = itertools.count()

    def run(src, dst=None, **options):
        dst = dst or tmp_path / f"out{next(numbers)}"
        with warnings.catch_warnings():
            if options.get("on_error") == "skip":
                warnings.filterwarnings("ignore", ".*skipped")
            report = fastrec.write_dir(src, dst, shuffle=False, **options)
        return Converted(report, read_features(tf, report.shards))

    return run


@pytest.fixture
def src(tmp_path):
    return tmp_path / "src"
