"""Layouts of splits and shards that are easily misread."""

import itertools
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastrec
from support.archives import make_table, make_tar, make_zip
from support.inputs import make_folder
from support.pixels import encoded
from support.writing import snapshot

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BOX = "0 .5 .5 .2 .2\n"
_values = itertools.count()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


def image():
    """Another one each time."""
    return encoded(np.full((8, 8), next(_values) % 256, np.uint8))


def counts(reports):
    return {name: report.count for name, report in reports.items()}


def shards(*stems, field="cls"):
    for stem in stems:
        make_tar(f"in/{stem}.tar", {f"{stem}.png": image(), f"{stem}.{field}": b"1"})


def pathless(path, rows=2):
    Path(path).parent.mkdir(exist_ok=True)
    pq.write_table(pa.table({"image": [image() for _ in range(rows)]}), path)


@pytest.mark.parametrize("number", ["-00000{}", "_{}", "0{}", "-0{}-of-0{}"])
def test_numbered_shards_form_one_split(number):
    shards(
        "train" + number.format(1, 2), "train" + number.format(2, 2), "val" + number.format(0, 1)
    )
    assert counts(fastrec.write_splits("in", "out")) == {"train": 2, "val": 1}


def test_a_year_is_no_shard_number():
    names = ["train2014", "train2017", "test1"]
    for name in names:
        make_zip(f"in/{name}.zip", {"a.png": image()})
    assert list(fastrec.write_splits("in", "out")) == names


@pytest.mark.parametrize("train", ["images", "/elsewhere/set/images"])
@pytest.mark.parametrize("test", ["../test/images", "test/images/", "/elsewhere/set/other/images"])
def test_a_missing_yolo_split_takes_no_images_of_another(train, test):
    config = f"train: {train}\ntest: {test}\nnames: [a]"
    make_folder("in", {"images/a.png": image(), "labels/a.txt": BOX, "data.yaml": config})
    with pytest.warns(UserWarning, match="'test' is left out"):
        assert counts(fastrec.write_splits("in", "out")) == {"train": 1}


def test_parquet_rows_without_paths_are_not_appended():
    pathless("in/b.parquet")
    assert fastrec.write_dir("in", "out", if_exists="append").count == 2
    before = snapshot("out")
    pathless("in/a.parquet", 1)
    with pytest.raises(ValueError, match=r"cannot append .* have no path"):
        fastrec.write_dir("in", "out", if_exists="append")
    assert snapshot("out") == before
    assert fastrec.write_dir("in", "out", if_exists="overwrite").count == 3


def test_a_path_in_two_splits_stops_an_append_with_fractions():
    table = make_table([("0.png", image()) for _ in range(4)])
    options = {"fractions": {"train": 0.5, "val": 0.5}, "if_exists": "append"}
    fastrec.write_splits(table, "out", **options)
    before = snapshot("out")
    with pytest.raises(ValueError, match=r"more than one split .* '0\.png'"):
        fastrec.write_splits(table, "out", **options)
    assert snapshot("out") == before


def test_yolo_labels_are_not_left_unread():
    for split in ("train", "val"):
        make_folder("in", {f"images/{split}/a.png": image(), f"labels/{split}/a.txt": BOX})
    fastrec.write_splits("in", "bare")
    make_folder("in", {"coco8.yaml": "train: images/train\nval: images/val\nnames: [a]"})
    assert fastrec.write_splits("in", "found")["val"].classes == ["a"]
    fastrec.write_splits("in/coco8.yaml", "named")
    fastrec.write_splits("in", "given", boxes={s: f"in/labels/{s}" for s in ("train", "val")})
    for dst in ("bare", "found", "named", "given"):
        assert len(fastrec.Dataset(f"{dst}/val")[0]["boxes"]) == 1


def test_captioned_tars_that_may_be_classes_are_refused():
    shards("cat", "dog", "000", "001", field="txt")
    with pytest.raises(fastrec.Error, match=r"could be classes.*labels=None"):
        fastrec.write_dir(["in/cat.tar", "in/dog.tar"], "out")
    assert fastrec.write_dir(["in/cat.tar", "in/dog.tar"], "settled", labels=None).count == 2
    assert fastrec.write_dir("in/0*.tar", "numbered").count == 2


@pytest.mark.parametrize("is_parquet", [False, True])
def test_splits_are_not_merged(is_parquet):
    for split in ("train", "test"):
        pathless(f"in/{split}/0000.parquet") if is_parquet else shards(f"{split}-000")
    with pytest.raises(fastrec.Error, match="write_splits keeps them apart"):
        fastrec.write_dir("in", "out")
    assert list(fastrec.write_splits("in", "apart")) == ["train", "test"]


def test_a_split_may_wrap_a_folder_of_its_name():
    stems = ["train/train/cat/a", "train/train/train/a", "val/val/cat/a", "test/train/a"]
    make_folder("in", {f"{stem}.png": image() for stem in stems})
    reports = fastrec.write_splits("in", "out")
    assert reports["train"].classes == ["cat", "train"]
    assert [fastrec.Dataset(f"out/{s}")[0]["label"] for s in ("val", "test")] == [0, 1]
