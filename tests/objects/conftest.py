import itertools
import json

import pytest

import fastrec


@pytest.fixture
def coco(tmp_path):
    from support.coco import make_coco

    return make_coco(tmp_path)


@pytest.fixture
def write(tmp_path, coco):
    """write(**options): the dataset of `coco`, as it is at that moment."""
    numbers = itertools.count()

    def run(dst=None, **options):
        file, dst = tmp_path / "coco.json", tmp_path / (dst or f"records{next(numbers)}")
        file.write_text(json.dumps(coco))
        fastrec.write_dir(tmp_path / "images", dst, boxes=file, shuffle=False, **options)
        return fastrec.Dataset(dst)

    return run
