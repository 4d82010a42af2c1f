"""TensorFlow Datasets opens the `tfds` layout."""

import numpy as np
import pytest

import fastrec
from support.coco import make_coco, masks_of, points_of
from support.pixels import encoded, photo, save, voc_xml

PICTURES = {
    f"{name}/{n}.png": photo(40 + n, 30) for n, name in enumerate(["cat", "dog", "dog"] * 2)
}


@pytest.fixture
def open_builder(tf, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    import tensorflow_datasets as tfds

    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    save(tmp_path / "src", {path: encoded(pixels) for path, pixels in PICTURES.items()})

    def write_and_open(**options):
        fastrec.write_dir(tmp_path / "src", tmp_path / "out", layout="tfds", **options)
        return tfds.builder_from_directory(tmp_path / "out")

    return write_and_open


def test_images_labels_and_names(open_builder):
    builder = open_builder(shards=3)
    names = builder.info.features["label"].names
    examples = {it["path"].decode(): it for it in builder.as_dataset()["train"].as_numpy_iterator()}
    assert examples.keys() == PICTURES.keys()
    for path, example in examples.items():
        assert np.array_equal(example["image"], PICTURES[path])
        assert names[example["label"]] == path.split("/")[0]
    assert len(list(builder.as_dataset("train[:50%]"))) == 3


def test_fixed_size_batches_with_integer_labels(open_builder):
    builder = open_builder(size=(16, 24), color="gray", labels="index")
    images, labels = next(iter(builder.as_dataset("train", as_supervised=True).batch(6)))
    assert images.shape == (6, 16, 24, 1)
    assert sorted(labels.numpy()) == list(range(6))


def test_appended_records_are_counted(open_builder, tmp_path):
    open_builder()
    save(tmp_path / "src", {"emu/9.png": encoded(photo())})
    builder = open_builder(if_exists="append")
    assert builder.info.features["label"].names == ["cat", "dog", "emu"]
    assert len(list(builder.as_dataset("train"))) == 7


def test_masks_boxes_and_extras(open_builder, tmp_path):
    for n, (path, pixels) in enumerate(PICTURES.items()):
        mask = np.full(pixels.shape[:2], 100 * n, np.uint16 if n > 2 else np.uint8)
        save(tmp_path / "masks", {path: encoded(mask)})
        save(tmp_path / "boxes", {f"{n}.xml": voc_xml([("paw", 0, 3, 40 + n, 15)] * n)})
    extra = {"weight": lambda path: 0.5, "point": lambda path: [1, 2], "note": lambda path: "hi"}
    builder = open_builder(masks=tmp_path / "masks", boxes=tmp_path / "boxes", extra=extra)
    assert builder.info.features["objects"]["label"].names == ["paw"]
    examples = list(builder.as_dataset("train").as_numpy_iterator())
    assert len(examples) == 6
    for example in examples:
        n = list(PICTURES).index(example["path"].decode())
        assert np.unique(example["mask"]).tolist() == [100 * n]
        assert example["objects"]["bbox"].tolist() == [pytest.approx([0.1, 0, 0.5, 1])] * n
        assert (example["weight"], example["point"].tolist(), example["note"]) == (
            0.5,
            [1, 2],
            b"hi",
        )


def test_each_split_loads_by_its_name(open_builder, tmp_path):
    import tensorflow_datasets as tfds

    def write_and_read(names):
        save(tmp_path / "set", {name: encoded(photo(9 + len(name), 9)) for name in names})
        fastrec.write_splits(tmp_path / "set", tmp_path / "all", layout="tfds", if_exists="append")
        builder = tfds.builder_from_directory(tmp_path / "all")
        classes = builder.info.features["label"].names
        return {
            split: {one["path"].decode(): classes[one["label"]] for one in data.as_numpy_iterator()}
            for split, data in builder.as_dataset().items()
        }

    expected = {"train": {"cat/1.png": "cat"}}
    expected["validation"] = {"cat/4.png": "cat", "dog/2.png": "dog"}
    names = [f"{split}/{name}" for split, labels in expected.items() for name in labels]
    assert write_and_read(names) == expected
    expected["train"]["ant/33.png"] = "ant"
    assert write_and_read(["train/ant/33.png"]) == expected


def test_masks_and_key_points_are_features_of_the_objects(open_builder, tmp_path):
    import tensorflow_datasets as tfds

    coco, options = make_coco(tmp_path), {"boxes": tmp_path / "coco.json", "layout": "tfds"}
    fastrec.write_dir(tmp_path / "images", tmp_path / "coco", **options)
    samples = tfds.builder_from_directory(str(tmp_path / "coco")).as_dataset("train")
    objects = {it["source_image_id"]: it["objects"] for it in samples.as_numpy_iterator()}
    np.testing.assert_array_equal(objects[700]["segmentation"][..., 0], masks_of(coco, 700))
    np.testing.assert_array_equal(objects[700]["keypoints"], points_of(coco, 700))
    assert objects[674]["keypoints"].shape == (0, 3, 3)
