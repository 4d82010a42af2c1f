"""TensorFlow reads what `write_dir` writes, to the values that `Dataset` returns."""

import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest

import fastrec
from support.pixels import difference, encoded, photo, psnr, save

CHANNELS = {"rgb": 3, "bgr": 3, "gray": 1}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    files = {f"cat/{n}.jpg": encoded(photo(90 + n, 70), "JPEG", quality=95) for n in range(3)}
    files |= {f"dog/{n}.png": encoded(~photo(60, 80 + n)) for n in range(2)}
    return save(tmp_path_factory.mktemp("photos"), files)


def read_with_tensorflow(tf, files, compression=None):
    integers = ("label", "height", "width", "channels")
    spec = {key: tf.io.FixedLenFeature([], tf.int64) for key in integers}
    spec |= {key: tf.io.FixedLenFeature([], tf.string) for key in ("path", "class_name", "color")}
    spec |= {key: tf.io.FixedLenFeature([], tf.string, "") for key in ("image", "img_raw")}
    for record in tf.data.TFRecordDataset(files, (compression or "").upper()):
        found = {k: v.numpy() for k, v in tf.io.parse_single_example(record, spec).items()}
        shape = (found["height"], found["width"], found["channels"])
        if found["img_raw"]:
            pixels = tf.reshape(tf.io.decode_raw(found["img_raw"], tf.uint8), shape)
        else:
            pixels = tf.io.decode_jpeg(found["image"], shape[2], dct_method="INTEGER_ACCURATE")
        assert pixels.shape == shape
        yield found | {"pixels": pixels.numpy()}


def assert_same_as_dataset(tf, dst, compression=None):
    dataset = fastrec.Dataset(dst)
    theirs = list(read_with_tensorflow(tf, dataset.files, compression))
    assert len(theirs) == 5
    for found, sample in zip(theirs, dataset, strict=True):
        assert found["label"] == sample["label"] == ["cat", "dog"].index(sample["class_name"])
        assert found["path"].decode() == sample["path"]
        assert found["class_name"].decode() == sample["class_name"]
        if found["image"].startswith(b"\xff\xd8"):
            assert psnr(sample["image"], found["pixels"]) >= 45
        else:
            assert np.array_equal(sample["image"], found["pixels"])
    return theirs


@pytest.mark.parametrize(("dst", "shards"), [("one.tfrecord", None), ("out", None), ("out", 3)])
@pytest.mark.parametrize("compression", [None, "gzip", "zlib"])
@pytest.mark.parametrize("encoding", ["raw", "jpeg", "png", "keep"])
def test_encoding_compression_and_sharding(
    tf, photos, tmp_path, encoding, compression, dst, shards
):
    size = None if encoding == "keep" else (40, 50)
    options = {"size": size, "encoding": encoding, "compression": compression, "shards": shards}
    fastrec.write_dir(photos, tmp_path / dst, **options)
    assert_same_as_dataset(tf, tmp_path / dst, compression)


@pytest.mark.parametrize("color", CHANNELS)
@pytest.mark.parametrize("encoding", ["raw", "jpeg", "png", "keep"])
def test_tensorflow_gets_the_colour_that_was_asked_for(tf, photos, tmp_path, encoding, color):
    fastrec.write_dir(photos, tmp_path / "out", encoding=encoding, color=color)
    for found in assert_same_as_dataset(tf, tmp_path / "out"):
        bgr = cv2.imread(photos / found["path"].decode())
        gray = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        assert found["color"].decode() == color
        assert psnr(found["pixels"], {"rgb": bgr[..., ::-1], "bgr": bgr, "gray": gray}[color]) > 33


@pytest.mark.parametrize(
    ("options", "key", "start"),
    [
        ({"size": 32}, "img_raw", b""),
        ({"size": 32, "fit": "pad"}, "img_raw", b""),
        ({"size": 32, "fit": "shorter"}, "image", b"\xff\xd8"),
        ({"size": 32, "fit": "longer"}, "image", b"\xff\xd8"),
    ],
)
def test_default_encoding_follows_the_fit(photos, tmp_path, options, key, start):
    fastrec.write_dir(photos, tmp_path / "out", **options)
    for features in map(fastrec.decode_example, fastrec.Records(tmp_path / "out")):
        expected = {key, "label", "height", "width", "channels", "color", "path", "class_name"}
        assert set(features) == expected
        assert features[key][0].startswith(start)


def test_classic_recipe_equals_opencv_and_feeds_a_queue_reader(tf, tmp_path):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "classic_recipe.py")
    names = ["b.jpg", "d.jpg", "a.png", "c.png"]
    for index, name in enumerate(names):
        cv2.imwrite(tmp_path / name, photo(150 + 100 * index, 400 - 70 * index))
    expected = [cv2.resize(cv2.imread(tmp_path / name), (227, 227)) for name in names]

    example["write"](tmp_path, tmp_path / "test.tfRecord")

    records = tf.data.TFRecordDataset(str(tmp_path / "test.tfRecord")).as_numpy_iterator()
    features = [tf.train.Example.FromString(record).features.feature for record in records]
    assert [it["label"].int64_list.value for it in features] == [[0], [1], [2], [3]]
    images, labels = example["read_batch"](tmp_path / "test.tfRecord", batch_size=40)
    assert set(labels) == {0, 1, 2, 3}
    for image, label in zip(images, labels, strict=True):
        assert difference(image, expected[label]).max() <= 1
