"""Ordinary data converts without a warning."""

import pytest

import fastrec


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("src", "beside", "count"),
    [
        ("imagenet", {}, 250),
        ("large", {}, 24),
        ("orientation", {}, 9),
        ("voc/JPEGImages", {"boxes": "voc/Annotations", "masks": "voc/SegmentationClass"}, 3),
        ("coco", {"boxes": "coco/annotations.json"}, 3),
    ],
)
def test_real_data_gets_no_warning(data, tmp_path, src, beside, count):
    annotations = {name: data / path for name, path in beside.items()}
    assert fastrec.write_dir(data / src, tmp_path / "out", size=32, **annotations).count == count
