"""A dataset as the source of another."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastrec
from support.archives import converted
from support.writing import Inline, stored


@pytest.fixture
def annotated(folder, files):
    """The arguments that give each image a mask, two boxes and an extra feature."""
    Path("masks").mkdir()
    coco = {"images": [], "annotations": []}
    coco["categories"] = [{"id": 1, "name": "eye"}, {"id": 2, "name": "paw"}]
    for n, name in enumerate(files):
        width, height = Image.open(folder / name).size
        ids = np.random.default_rng(n).integers(0, 9, (height, width), np.uint8)
        Image.fromarray(ids).save(f"masks/{Path(name).stem}.png")
        coco["images"].append({"id": n, "file_name": name})
        for kind in (1, 2):
            box = {"bbox": [n + kind, 16, 20, 8], "iscrowd": int(n == kind)}
            coco["annotations"].append({"image_id": n, "category_id": kind, **box})
    Path("coco.json").write_text(json.dumps(coco))
    return {"masks": "masks", "boxes": "coco.json", "extra": {"length": len}}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "gzip"},
        {"encoding": "raw"},
        {"encoding": "png", "color": "bgr"},
        {"encoding": "raw", "color": "bgr"},
    ],
    ids=str,
)
def test_resizing_records_gives_what_resizing_their_files_gives(options, folder, annotated):
    fastrec.write_dir(folder, "whole", shuffle=False, shards=2, exact=True, **annotated, **options)
    small = {"size": (12, 20), "fit": "pad", "filter": "nearest", "exact": True}
    expected = converted(folder, "direct", **annotated, **small)
    assert converted(fastrec.Dataset("whole"), "out", **small) == expected
    assert converted(fastrec.Dataset("whole"), "tasks", executor=Inline(), **small) == expected
    assert converted(fastrec.Dataset("whole").map(dict), "mapped", **small) == expected


@pytest.mark.parametrize("layout", ["default", "imagenet", "detection", "deeplab", "tfds"])
def test_changing_the_layout_and_back(layout, folder, annotated):
    def described(name):
        ds = fastrec.Dataset(name)
        return [
            (
                s["path"],
                ds.classes[s["label"]],
                s["mask"].tolist(),
                s["boxes"].round(2).tolist(),
                [ds.box_classes[id] for id in s["box_labels"]],
                np.ravel(s["length"]).tolist(),
            )
            for s in ds
        ]

    fastrec.write_dir(folder, "first", shuffle=False, **annotated)
    fastrec.write_dir(fastrec.Dataset("first"), "second", shuffle=False, layout=layout)
    fastrec.write_dir(fastrec.Dataset("second"), "third", shuffle=False)
    assert described("first") == described("second") == described("third")


def test_a_view_gives_its_own_records_in_its_order(folder, files):
    fastrec.write_dir(folder, "all", shuffle=False, compression="gzip")
    view = fastrec.Dataset("all").subset([7, 2, 7, 0]).to_tuple("image", "label")
    report = fastrec.write_dir(view, "out", shuffle=False, classes=["dog", "cat"])
    assert stored(report.shards) == [list(files)[n] for n in (7, 2, 7, 0)]
    assert stored(report.shards, "label") == [0, 1, 0, 1]
    with pytest.raises(ValueError, match="contains the input"):
        fastrec.write_dir(view, "all", if_exists="overwrite")


def test_several_labels_follow_their_classes(folder, files):
    rows = (f"{name},{'ant owl' if n % 2 else 'bee'}" for n, name in enumerate(files))
    Path("a.csv").write_text("\n".join(["file,label", *rows]))
    labels, classes = fastrec.LabelFile("a.csv", multi_label=True), ["owl", "ant", "bee"]
    fastrec.write_dir(folder, "first", labels=labels, shuffle=False)
    expected = converted(folder, "direct", labels=labels, classes=classes)
    assert converted(fastrec.Dataset("first"), "out", classes=classes) == expected


def write_foreign(examples):
    with fastrec.Writer("foreign.tfrecord") as writer:
        for example in examples:
            writer.write(fastrec.encode_example(example))


def test_foreign_records_keep_their_ids_and_names(files):
    image = files["cat/002.jpg"]
    write_foreign(
        [
            {"image/encoded": image, "image/class/label": id, "image/class/text": name, "n": id}
            for id, name in ((2, "owl"), (1, "ant"))
        ]
        + [{"n": 5}]
    )
    with pytest.warns(UserWarning, match=r"foreign.tfrecord[/\\]2: the record has no image"):
        report = fastrec.write_dir(
            fastrec.Dataset("foreign.tfrecord"), "out", shuffle=False, on_error="skip"
        )
    assert report.classes == ["background", "ant", "owl"]
    assert stored(report.shards, "label") == stored(report.shards, "n") == [2, 1]


def test_declared_features_find_an_image_under_any_key(files):
    write_foreign([{"photo": files["cat/000.png"], "y": 4}])
    features = {
        "image": fastrec.features.Image(key="photo"),
        "label": fastrec.features.Fixed("int64", key="y"),
    }
    source = fastrec.Dataset("foreign.tfrecord", features)
    fastrec.write_dir(source, "out")
    sample = fastrec.Dataset("out")[0]
    assert sample["label"] == 4 and np.array_equal(sample["image"], source[0]["image"])
