"""Each layout is parsed as its pipeline parses it, and recognised in other people's files."""

import hashlib

import numpy as np
import pytest
from PIL import Image

import fastrec
from support.pixels import decoded, encoded, photo, psnr, save, voc_xml

RGB = photo(80, 40)
JPEG, PNG = encoded(RGB, "JPEG", quality=95), encoded(RGB)
IDS = np.tile(np.repeat([0, 6, 7, 255], 20), (40, 1)).astype(np.uint8)
SIDES = ("xmin", "ymin", "xmax", "ymax")


@pytest.fixture
def write(tmp_path):
    mask = Image.fromarray(IDS)
    mask.putpalette(bytes(range(255, -1, -1)) * 3)
    files = {
        "images/cat/a.jpg": JPEG,
        "images/dog/b.png": PNG,
        "masks/a.png": encoded(mask),
        "masks/b.png": encoded(IDS.astype(np.uint16)),
        "boxes/a.xml": voc_xml([("paw", 8, 10, 40, 30), ('left "ear"', 0, 0, 20, 40)], (80, 40)),
        "boxes/b.xml": voc_xml([], (80, 40)),
    }
    save(tmp_path, files)

    def run(layout, *annotations, **options):
        options |= {name: tmp_path / name for name in annotations}
        fastrec.write_dir(
            tmp_path / "images", tmp_path / "out", layout=layout, shuffle=False, **options
        )
        return fastrec.Dataset(tmp_path / "out")

    return run


def parse(tf, dataset, strings=(), integers=(), lists=None):
    """With no defaults, so that a missing feature fails."""
    spec = {key: tf.io.FixedLenFeature((), tf.string) for key in strings}
    spec |= {key: tf.io.FixedLenFeature((), tf.int64) for key in integers}
    spec |= {key: tf.io.VarLenFeature(dtype) for key, dtype in (lists or {}).items()}
    spec = {f"image/{key}": feature for key, feature in spec.items()}

    def plain(value):
        return (
            value.values.numpy().tolist() if isinstance(value, tf.SparseTensor) else value.numpy()
        )

    examples = (
        tf.io.parse_single_example(it, spec) for it in tf.data.TFRecordDataset(dataset.files)
    )
    return [{key[6:]: plain(value) for key, value in example.items()} for example in examples]


@pytest.mark.parametrize("size", [None, (20, 40)])
def test_imagenet(tf, write, size):
    dataset = write("imagenet", "boxes", size=size)
    strings = ("encoded", "format", "filename", "colorspace", "class/synset", "class/text")
    lists = {f"object/bbox/{side}": tf.float32 for side in SIDES} | {"object/bbox/label": tf.int64}
    cat, dog = parse(tf, dataset, strings, ("class/label", "height", "width", "channels"), lists)
    assert (cat["class/label"], cat["class/synset"], cat["filename"]) == (1, b"cat", b"cat/a.jpg")
    assert (dog["class/label"], dog["class/text"]) == (2, b"dog")
    assert cat["object/bbox/ymin"] == [0.25, 0]
    assert cat["object/bbox/label"] == [2, 1]
    for found in (cat, dog):
        assert (found["format"], found["colorspace"], found["channels"]) == (b"JPEG", b"RGB", 3)
        shape = tf.io.extract_jpeg_shape(found["encoded"]).numpy().tolist()
        assert shape == [found["height"], found["width"], 3] == [*(size or (40, 80)), 3]
    assert [sample["label"] for sample in dataset] == dataset.labels.tolist() == [1, 2]
    assert [dataset.classes[label] for label in dataset.labels] == ["cat", "dog"]


def test_detection(tf, write, tmp_path):
    dataset = write("detection", "boxes")
    lists = {f"object/{key}": tf.float32 for key in ("area", *(f"bbox/{side}" for side in SIDES))}
    lists |= {
        f"object/{key}": tf.int64 for key in ("class/label", "difficult", "truncated", "is_crowd")
    }
    lists |= {"object/class/text": tf.string, "object/view": tf.string}
    strings = ("encoded", "format", "filename", "source_id", "key/sha256")
    full, empty = parse(tf, dataset, strings, ("height", "width"), lists)
    assert (full["encoded"], full["format"], empty["format"]) == (JPEG, b"jpeg", b"png")
    assert full["key/sha256"].decode() == hashlib.sha256(JPEG).hexdigest()
    assert full["source_id"] != empty["source_id"]
    assert [full[f"object/bbox/{side}"][0] for side in SIDES] == pytest.approx(
        [0.1, 0.25, 0.5, 0.75]
    )
    assert full["object/area"] == [32 * 20, 20 * 40]
    assert full["object/class/label"] == [2, 1]
    assert full["object/class/text"] == [b"paw", b'left "ear"']
    assert {len(full[key]) for key in lists} == {2}
    assert {len(empty[key]) for key in lists} == {0}
    assert dataset[1]["boxes"].shape == (0, 4)
    label_map = " ".join((tmp_path / "out" / "label_map.pbtxt").read_text().split())
    assert label_map == r'item { id: 1 name: "left \"ear\"" } item { id: 2 name: "paw" }'


def test_deeplab(tf, write):
    dataset = write("deeplab", "masks")
    strings = (
        "encoded",
        "format",
        "filename",
        "segmentation/class/encoded",
        "segmentation/class/format",
    )
    examples = parse(tf, dataset, strings, ("height", "width", "channels"))
    for found, sample in zip(examples, dataset, strict=True):
        assert (found["height"], found["width"], found["channels"]) == (40, 80, 3)
        assert found["segmentation/class/format"] == b"png"
        mask = tf.io.decode_png(found["segmentation/class/encoded"], channels=1)
        assert np.array_equal(mask[..., 0], IDS)
        assert np.array_equal(sample["mask"], IDS)
        assert psnr(tf.io.decode_image(found["encoded"], channels=3).numpy(), RGB) > 33


def test_default_layout_with_annotations(tf, write):
    dataset = write("default", "masks", "boxes", size=(20, 80))
    spec = {
        "mask": tf.io.FixedLenFeature((), tf.string),
        "boxes": tf.io.FixedLenFeature((2, 4), tf.float32),
        "box_labels": tf.io.FixedLenFeature((2,), tf.int64),
    }
    found = tf.io.parse_single_example(next(iter(tf.data.TFRecordDataset(dataset.files))), spec)
    assert found["boxes"].numpy().tolist() == [[8, 5, 40, 15], [0, 0, 20, 20]]
    assert found["box_labels"].numpy().tolist() == [1, 0]
    assert np.array_equal(tf.io.decode_png(found["mask"])[..., 0], IDS[::2])


@pytest.fixture
def foreign(tf, tmp_path):
    """The sample in a file that TensorFlow wrote."""

    def read(features):
        example = tf.train.Example()
        for key, values in features.items():
            values = values if isinstance(values, list) else [values]
            kind = {bytes: "bytes_list", int: "int64_list", float: "float_list"}[type(values[0])]
            getattr(example.features.feature[key], kind).value.extend(values)
        with tf.io.TFRecordWriter(str(tmp_path / "theirs.tfrecord")) as writer:
            writer.write(example.SerializeToString())
        return fastrec.Dataset(tmp_path / "theirs.tfrecord")[0]

    return read


BOX = {
    f"image/object/bbox/{side}": at for side, at in zip(SIDES, (0.25, 0.5, 0.75, 1.0), strict=True)
}


def test_foreign_imagenet(foreign):
    names = {"image/class/synset": b"n01", "image/filename": b"x.JPEG", "image/format": b"JPEG"}
    sample = foreign({"image/encoded": PNG, "image/class/label": 7, "mine": 1.5, **names})
    assert np.array_equal(sample.pop("image"), RGB)
    assert sample == {"label": 7, "class_name": "n01", "path": "x.JPEG", "mine": [1.5]}


def test_foreign_boxes_are_scaled_by_the_image_rather_than_a_wrong_stated_size(foreign):
    stated = {"image/height": 1, "image/width": 1}
    sample = foreign({"image/encoded": JPEG, "image/object/class/label": 0, **BOX, **stated})
    assert np.array_equal(sample["image"], decoded(JPEG))
    assert (sample["boxes"].tolist(), sample["box_labels"].tolist()) == ([[20, 20, 60, 40]], [0])


def test_foreign_deeplab_palette_gives_indices(foreign):
    mask = Image.fromarray(IDS)
    mask.putpalette(bytes(range(256)) * 3)
    sample = foreign({"image/encoded": JPEG, "image/segmentation/class/encoded": encoded(mask)})
    assert np.array_equal(sample["mask"], IDS)


def test_foreign_tfds_has_y_first(foreign):
    sample = foreign(
        {"image": PNG, "label": 2, "objects/bbox": [0.5, 0.25, 1.0, 0.75], "objects/label": 4}
    )
    assert (sample["label"], sample["boxes"].tolist()) == (2, [[20, 20, 60, 40]])


def test_foreign_raw_pixels_with_a_size(foreign):
    assert np.array_equal(
        foreign({"img_raw": RGB.tobytes(), "height": 40, "width": 80})["image"], RGB
    )


@pytest.mark.parametrize(
    "features",
    [
        {"image": b"not a file", "label": 1},
        {"image": [0.5, 0.25], "label": 1},
        {"img_raw": bytes(12), "label": 1},
        {"img_raw": bytes(48), "height": 2, "width": 2},
        {"image/encoded": bytes(12), "image/format": b"raw"},
    ],
    ids=str,
)
def test_familiar_names_alone_make_no_layout(foreign, features):
    sample = foreign(features)
    assert {key: list(values) for key, values in sample.items()} == {
        key: values if isinstance(values, list) else [values] for key, values in features.items()
    }


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ({"image/object/bbox/xmin": [0.1, 0.2]}, "differ in length"),
        ({"image/object/class/label": [1, 2]}, "1 boxes but 2"),
        ({"image/encoded": JPEG[:900]}, "truncated"),
    ],
)
def test_foreign_record_that_contradicts_itself_is_an_error(foreign, features, cause):
    with pytest.raises((fastrec.Error, ValueError), match=cause):
        foreign({"image/encoded": JPEG, **BOX, **features})


def test_real_detection_record(tf, data):
    dataset = fastrec.Dataset(data / "records" / "datumaro_detection.tfrecord")
    lists = {f"object/bbox/{side}": tf.float32 for side in SIDES} | {"object/class/label": tf.int64}
    (found,) = parse(tf, dataset, ["encoded"], ["height", "width"], lists)
    corners = np.transpose([found[f"object/bbox/{side}"] for side in SIDES])
    assert np.array_equal(dataset[0]["image"], decoded(found["encoded"]))
    assert np.allclose(dataset[0]["boxes"], corners * np.tile([found["width"], found["height"]], 2))
    assert dataset[0]["box_labels"].tolist() == found["object/class/label"]
