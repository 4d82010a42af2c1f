"""A dataset that version 0.2.0 wrote from a COCO file with polygons and key points."""

import shutil
from pathlib import Path

import fastrec

FIXTURE = Path(__file__).parents[1] / "fixtures" / "objects-v1"


def test_it_appends_as_it_was_written_and_gives_targets(tmp_path):
    root = shutil.copytree(FIXTURE, tmp_path / "copy")
    options = {"boxes": root / "coco.json", "size": 24, "fit": "pad", "encoding": "png"}
    report = fastrec.write_dir(root / "photos", root / "records", if_exists="append", **options)
    ds = fastrec.Dataset(root / "records")
    assert report.added == 1
    assert list(ds[0]) == list(ds[1]) == ["image", "label", "path", "boxes", "box_labels"]
    assert ds.keypoint_names == []
    for index, (_, target) in enumerate(ds.to_detection()):
        assert (target["labels"].tolist(), target["orig_size"].tolist()) == ([1], [8, 12])
        assert ds.source_boxes(index, target["boxes"]).tolist() == [[index + 1, 1, index + 7, 6]]
