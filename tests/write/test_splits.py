"""Training, validation and test splits in one call."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import fastrec
from fastrec._cli import main
from support.archives import files_of, make_tar, make_zip
from support.inputs import make_folder
from support.pixels import encoded
from support.writing import snapshot

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FLOWERS = [
    "train/rose/1",
    "train/tulip/2",
    "train/tulip/3",
    "valid/iris/4",
    "valid/tulip/5",
    "test/6",
]
CLASSES = ["iris", "rose", "tulip"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pictures(root, stems):
    """A different image for each stem."""
    pixels = (np.frombuffer(stem.encode().ljust(64), np.uint8).reshape(8, 8) for stem in stems)
    return make_folder(
        root, {f"{s}.png": encoded(one) for s, one in zip(stems, pixels, strict=True)}
    )


def labels_of(dst):
    return {sample["path"]: int(sample["label"]) for sample in fastrec.Dataset(dst)}


def assert_flowers(reports, dst="out"):
    assert list(reports) == ["train", "valid", "test"]
    assert all(list(fastrec.Dataset(f"{dst}/{name}").classes) == CLASSES for name in reports)
    assert labels_of(f"{dst}/train") == {"rose/1.png": 1, "tulip/2.png": 2, "tulip/3.png": 2}
    assert labels_of(f"{dst}/valid") == {"iris/4.png": 0, "tulip/5.png": 2}
    assert labels_of(f"{dst}/test") == {"6.png": -1}


@pytest.mark.parametrize("wrapper", ["", "flowers", "v1/data"])
def test_found_splits_share_one_class_list(wrapper):
    pictures(Path("in", wrapper), FLOWERS)
    reports = fastrec.write_splits("in", "out", shards={"train": 2})
    assert_flowers(reports)
    names = [Path(shard).name for report in reports.values() for shard in report.shards]
    assert names[:3] == [
        "train-00000-of-00002.tfrecord",
        "train-00001-of-00002.tfrecord",
        "valid-00000-of-00001.tfrecord",
    ]


@pytest.mark.parametrize("layout", ["default", "imagenet"])
def test_a_split_has_the_records_of_write_dir(layout):
    pictures("in", FLOWERS)
    fastrec.write_splits({"b": "in/train", "a": "in/valid"}, "out", size=4, layout=layout)
    fastrec.write_dir("in/train", "alone", size=4, layout=layout, classes=CLASSES)
    assert list(fastrec.Records("out/b")) == list(fastrec.Records("alone"))


@pytest.mark.parametrize("pack", [make_zip, make_tar])
def test_splits_are_found_inside_an_archive(pack):
    files = files_of(pictures("in/flowers", FLOWERS).parent)
    src = pack("a.zip", files) if pack is make_zip else pack("a.tar.gz", files, "w:gz")
    assert_flowers(fastrec.write_splits(src, "out"))


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_each_split_may_be_an_archive(is_wrapped):
    Path("zips").mkdir()
    for split in pictures("in", FLOWERS).iterdir():
        wrapper = f"{split.name}/" * is_wrapped
        make_zip(f"zips/{split.name}.zip", {wrapper + k: v for k, v in files_of(split).items()})
    assert_flowers(fastrec.write_splits("zips", "out"))


def test_fractions_divide_an_array_and_a_dataset():
    pixels = np.arange(8 * 16, dtype=np.uint8).reshape(8, 4, 4)
    halves = {"fractions": {"a": 0.5, "b": 0.5}}
    fastrec.write_splits(pixels, "out", labels=[0, 1] * 4, **halves)
    fastrec.write_splits(fastrec.Dataset("out/a"), "again", **halves)
    for split, labels in (("out/b", [0, 0, 1, 1]), ("again/b", [0, 1])):
        assert sorted(labels_of(split).values()) == labels
        for sample in fastrec.Dataset(split):
            assert np.array_equal(sample["image"][..., 0], pixels[int(sample["path"])])


def test_dst_may_lie_in_src():
    assert_flowers(fastrec.write_splits(pictures("in", FLOWERS), "in/out"), "in/out")
    assert_flowers(fastrec.write_splits("in", "in/out", if_exists="overwrite"), "in/out")


def test_one_label_file_may_serve_all_splits():
    pictures("in", ["train/1", "train/2", "val/1"])
    make_folder(".", {"all.csv": "train/1.png,cat\ntrain/2.png,dog\nval/1.png,dog\n"})
    fastrec.write_splits("in", "out", labels="all.csv")
    assert (labels_of("out/train"), labels_of("out/val")) == (
        {"1.png": 0, "2.png": 1},
        {"1.png": 1},
    )
    make_folder(".", {"all.csv": Path("all.csv").read_text() + "train/9.png,cat\n"})
    with pytest.raises(fastrec.ImageError, match="no image for line 4"):
        fastrec.write_splits("in", "again", labels="all.csv")


def test_splits_share_box_classes_and_crowd_flags():
    def coco(name, categories, crowd):
        box = {"image_id": 1, "category_id": 0, "bbox": [1, 1, 4, 4], "iscrowd": crowd}
        listed = [{"id": n, "name": one} for n, one in enumerate(categories)]
        images = [{"id": 1, "file_name": name}]
        return json.dumps({"images": images, "annotations": [box], "categories": listed})

    pictures("in", ["train/1", "val/2", "test/3"])
    make_folder(".", {"t.json": coco("1.png", ["z", "a"], 1), "v.json": coco("2.png", ["m"], 0)})
    reports = fastrec.write_splits("in", "out", boxes={"train": "t.json", "val": "v.json"})
    assert [report.classes for report in reports.values()] == [["z", "a", "m"]] * 3
    sample = fastrec.Dataset("out/val")[0]
    assert (sample["box_labels"].tolist(), np.ravel(sample["box_crowd"]).tolist()) == ([2], [0])


@pytest.mark.parametrize(("train", "val"), [("a c", "b c"), ("0 2", "1")])
def test_splits_share_the_width_of_multi_hot_labels(train, val):
    pictures("in", ["train/1", "val/2"])
    make_folder(".", {"all.csv": f"file,label\n1.png,{train}\n2.png,{val}\n"})
    fastrec.write_splits("in", "out", labels=fastrec.LabelFile("all.csv", multi_label=True))
    assert fastrec.Dataset("out/train")[0]["labels"].tolist() == [1, 0, 1]
    assert fastrec.Dataset("out/val")[0]["labels"].tolist() == [0, 1, "c" in val]


def test_fractions_divide_each_class_alike():
    pictures("in", [f"{name}/{n}" for name, count in (("a", 30), ("b", 10)) for n in range(count)])
    fractions = {"train": 0.7, "val": 0.2, "test": 0.1}
    for dst, seed in (("out", 0), ("same", 0), ("other", 1)):
        fastrec.write_splits("in", dst, fractions=fractions, seed=seed)
    parts = [labels_of(f"out/{name}") for name in fractions]
    assert [Counter(part.values()) for part in parts] == [{0: 21, 1: 7}, {0: 6, 1: 2}, {0: 3, 1: 1}]
    assert len({path for part in parts for path in part}) == 40
    assert snapshot("out") == snapshot("same")
    assert labels_of("other/val") != parts[1]


def test_an_append_moves_no_image_to_another_split():
    options = {"fractions": {"train": 0.5, "val": 0.5}, "if_exists": "append"}
    fastrec.write_splits(pictures("in", [f"b/{n}" for n in range(10)]), "out", **options)
    before = labels_of("out/val")
    reports = fastrec.write_splits(pictures("in", ["a/1"]), "out", **options)
    assert [report.added for report in reports.values()] == [1, 0]
    assert labels_of("out/val") == before
    assert [list(fastrec.Dataset(f"out/{name}").classes) for name in reports] == [["b", "a"]] * 2


def test_no_split_appears_until_all_are_written():
    make_folder(pictures("in", FLOWERS), {"test/bad.png": "no image"})
    with pytest.raises(fastrec.ImageError, match=r"bad\.png"):
        fastrec.write_splits("in", "out")
    assert not Path("out/train").exists()
    Path("in/test/bad.png").unlink()
    reports = fastrec.write_splits("in", "out")
    assert_flowers(reports)
    assert reports["train"].resumed == 3


@pytest.mark.parametrize(
    "options", [{}, {"size": 4}, {"layout": "imagenet", "compression": "gzip"}]
)
def test_images_in_two_splits_get_one_warning(options):
    pictures("in", FLOWERS)
    shutil.copy("in/train/rose/1.png", "in/test/copy.png")
    shutil.copy("in/train/tulip/2.png", "in/valid/tulip/2.png")
    shutil.copy("in/train/tulip/3.png", "in/train/tulip/again.png")
    with pytest.warns(UserWarning, match="2 images are in more than one split") as caught:
        fastrec.write_splits("in", "out", **options)
    assert [line.strip() for line in str(caught.pop().message).splitlines()[1:]] == [
        "rose/1.png in train = copy.png in test",
        "tulip/2.png in train = tulip/2.png in valid",
    ]
    assert not caught.list


def test_a_folder_in_no_split_gets_a_warning():
    with pytest.warns(UserWarning, match="'extra/' .* none of the splits"):
        fastrec.write_splits(pictures("in", [*FLOWERS, "extra/7"]), "out")


@pytest.mark.parametrize(
    ("src", "options", "message"),
    [
        ("in/train", {}, "no splits .* only 'rose', 'tulip'; give fractions"),
        ("in", {"boxes": {"val": "x"}}, "boxes names 'val', but the splits are"),
        ("in", {"labels": {"valid": lambda _: 3}}, "'valid' are integers"),
        ("in/train", {"fractions": {"a": 0.8, "b": 0.1}}, "add up to 1"),
        ("in/train", {"fractions": {"a": 0.99, "b": 0.01}}, "too few to give 'b' any"),
        ({"../x": "in/train"}, {}, "plain word"),
        ({}, {}, "no splits"),
    ],
)
def test_bad_arguments_write_nothing(src, options, message):
    pictures("in", FLOWERS)
    with pytest.raises(ValueError, match=message):
        fastrec.write_splits(src, "out", **options)
    assert not snapshot("out")


def test_splits_go_to_and_from_a_store(in_store):
    src, dst = in_store(pictures("in", FLOWERS)), in_store("out")
    assert_flowers(fastrec.write_splits(src, dst, layout="tfds"))
    info = json.loads(Path("out/dataset_info.json").read_text())
    assert [split["name"] for split in info["splits"]] == ["train", "valid", "test"]


def test_the_command_writes_splits(capsys):
    pictures("in", FLOWERS)
    assert main(["write", "in", "out", "--splits", "--json"]) == 0
    assert_flowers(json.loads(capsys.readouterr().out))
    assert main(["write", "in/valid", "halves", "--splits", "--fractions", "a=0.5,b=0.5"]) == 0
    assert capsys.readouterr().out.startswith("halves/a: 1 record of 2 classes")
