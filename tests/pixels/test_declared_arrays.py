"""Other people's tensors, raw arrays and deep files."""

import json
from pathlib import Path

import numpy as np
import pytest

import fastrec
from fastrec import features
from fastrec import transforms as T
from fastrec._cli import main
from fastrec.features import Fixed, Image, Raw, Tensor
from support.deep import assert_same, loaded, noise, save, written
from support.loading import dataset_of

FLIP = T.RandomHorizontalFlip(1)


def serialized(tf, array):
    return tf.io.serialize_tensor(array).numpy()


def natively(ds):
    return list(ds.to_tensorflow(native=True).as_numpy_iterator())


def png(pixels):
    return Path(save("scratch.png", pixels)).read_bytes()


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "int64", "uint16", "bool"])
def test_a_tensor_is_what_tensorflow_serialised(tf, dtype):
    arrays = [noise("float32", *shape).astype(dtype) for shape in [(1,), (0, 3), (2, 3, 4)]]
    arrays.append(arrays[0].reshape(()))
    records = [{"x": serialized(tf, array)} for array in arrays]
    ds = dataset_of("d.tfrecord", records, {"x": Tensor(dtype)})
    for ours, expected in zip(ds[:]["x"], arrays, strict=True):
        assert_same(ours, expected)
    assert_same(natively(ds)[2]["x"], arrays[2])


def test_a_tensor_must_be_as_declared(tf):
    good = serialized(tf, np.zeros((2, 3), np.float32))
    for value, feature, message in [
        (good, Tensor("int32"), "tensor of float32"),
        (good, Tensor("float32", (None, 4)), r"shape \[2, 3\]"),
        (good[:-1], Tensor("float32"), "no tensor"),
        (b"text", Tensor("float32"), "no tensor"),
    ]:
        with pytest.raises(fastrec.Error, match=message):
            dataset_of(f"{id(feature)}.tfrecord", [{"x": value}], {"x": feature})[0]


def test_tensors_of_pixels_are_transformed(tf):
    image, plane = noise("uint16", 8, 10, 13), noise("float32", 8, 10)
    record = {"image": serialized(tf, image), "plane": serialized(tf, plane)}
    ds = dataset_of(
        "d.tfrecord", [record] * 2, {"image": Tensor("uint16"), "plane": Tensor("float32")}
    )
    with pytest.raises(ValueError, match="would not move with it"):
        loaded(ds, FLIP)
    (batch,) = fastrec.Loader(ds.declare(plane=Tensor("float32", spatial=True)), 2, transform=FLIP)
    assert_same(batch["image"][1], image[:, ::-1])
    assert_same(batch["plane"][1], plane[:, ::-1])
    ds.export("exported")
    assert_same(np.load("exported/0.npy"), image)


@pytest.mark.parametrize(("dtype", "bands"), [("uint8", 3), ("float32", 5)])
def test_a_shape_may_name_features(tf, dtype, bands):
    arrays = [noise(dtype, side, 9, bands) for side in (6, 7)]
    records = [{"pixels": it.tobytes(), "h": len(it), "w": 9} for it in arrays]
    ds = dataset_of("d.tfrecord", records, {"pixels": Raw(dtype, ("h", "w", bands))})
    for samples in (ds, natively(ds), ds.to_tensorflow().as_numpy_iterator()):
        for sample, expected in zip(samples, arrays, strict=True):
            assert_same(sample["pixels"], expected)
    (batch,) = fastrec.Loader(ds, 2, transform=T.CenterCrop((6, 9)))
    assert_same(batch["pixels"], np.stack([arrays[0], arrays[1][:6]]))
    with pytest.raises(fastrec.Error, match='names "height"'):
        ds.declare(pixels=Raw(dtype, ("height", "w", bands)))[0]


def test_a_grid_of_targets_beside_an_image_is_no_image():
    grid, record = noise("float32", 7, 7, 30), {"photo": png(noise("uint8", 20, 20, 3))}
    declared = {"photo": Image(), "grid": Raw("float32", grid.shape)}
    ds = dataset_of("d.tfrecord", [record | {"grid": grid.tobytes()}], declared)
    assert_same(loaded(ds, T.Resize(10))["grid"], grid)


@pytest.mark.parametrize("key", ["image", "image/encoded"])
@pytest.mark.parametrize("bands", [1, 3])
def test_other_peoples_16_bit_pngs_are_uint16_unless_declared(tf, key, bands):
    pixels = noise("uint16", 6, 9, bands)
    ds = dataset_of("d.tfrecord", [{key: png(pixels)}])
    for view in (ds, ds.declare(image=Image(key, color="keep"))):
        assert_same(view[0]["image"], pixels)
        assert_same(natively(view)[0]["image"], pixels)
    narrow = np.broadcast_to(pixels >> 8, (6, 9, 3)).astype(np.uint8)
    assert_same(ds.declare(image=Image(key))[0]["image"], narrow)


@pytest.mark.parametrize("color", ["rgb", "bgr", "gray"])
def test_image_reads_our_own_raw_records_as_it_reads_their_files(tf, color):
    for encoding in ("png", "raw"):
        written([noise("uint8", 6, 9, 3)], encoding, encoding=encoding)
    as_file, raw = (fastrec.Dataset(it, {"image": Image(color=color)}) for it in ("png", "raw"))
    assert_same(raw[0]["image"], as_file[0]["image"])
    assert_same(natively(raw)[0]["image"], as_file[0]["image"])


def test_declare_leaves_the_other_features_as_they_were(tf):
    image, depth = noise("uint8", 6, 9, 3), noise("float32", 6, 9)
    extra = {"note": ["a cat"], "z": [depth.tobytes()], "score": [0.5]}
    plain = written([image], extra=extra, labels=[3])
    ds = plain.declare(note=Fixed("str"), depth=Raw("float32", (6, 9), key="z", spatial=True))
    sample = loaded(ds, FLIP)
    assert set(sample) == set(natively(ds)[0]) == {*plain[0], "depth"} - {"z"}
    assert (sample["note"], sample["label"], sample["score"].tolist()) == ("a cat", 3, [0.5])
    assert_same(sample["image"], image[:, ::-1])
    assert_same(sample["depth"], depth[:, ::-1])
    assert ds.to_tuple("depth", "note")[:][1] == ["a cat"]
    assert plain[0]["note"] == [b"a cat"]
    with pytest.raises(TypeError, match="before map"):
        plain.map(dict).declare(note=Fixed("str"))


def test_info_prints_the_features_that_read_a_file(tf, capsys):
    def record(side):
        raw = {"raw": noise("uint8", side, 5, 3).tobytes(), "height": side, "width": 5}
        files = {"photo": png(noise("uint8", 4, 4, 3)), "scan": png(noise("uint16", 4, 4, 1))}
        tensor = serialized(tf, noise("float32", side, 2))
        return raw | files | {"t": tensor, "name": "é", "blob": b"\xff\0", "ids": [1] * side}

    dataset_of("d.tfrecord", [record(2), record(3)])
    assert main(["info", "d.tfrecord", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["features"]
    contents = [found[key].get("content") for key in ("photo", "scan", "t", "blob")]
    assert contents == ["PNG image", "PNG image of uint16", "serialised tensor of float32", None]
    assert main(["info", "d.tfrecord"]) == 0
    text = capsys.readouterr().out.partition("features=")[2].partition("}")[0] + "}"
    sample = fastrec.Dataset("d.tfrecord", eval(text, vars(features)))[1]
    assert_same(sample["raw"], noise("uint8", 3, 5, 3))
    assert_same(sample["scan"], noise("uint16", 4, 4, 1))
    assert_same(sample["t"], noise("float32", 3, 2))
    assert (sample["name"], sample["blob"], len(sample["ids"])) == ("é", b"\xff\0", 3)
