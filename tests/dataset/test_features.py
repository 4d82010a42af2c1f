"""Declared and undeclared features, against TensorFlow's parsers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastrec
from fastrec.features import Fixed, Image, Mask, Ragged, Raw, Sequence
from support import examples
from support.loading import dataset_of, encoded, photo


@pytest.fixture
def make(tmp_path):
    return lambda records, features=None: dataset_of(tmp_path / "data.tfrecord", records, features)


@given(st.lists(examples.features, min_size=1, max_size=5))
def test_undeclared_features_are_what_protobuf_reads(tf, tmp_path_factory, records):
    payloads = [examples.tf_example(tf, record) for record in records]
    ds = dataset_of(tmp_path_factory.mktemp("any") / "data.tfrecord", payloads)
    batch = ds[:]
    for row, (sample, payload) in enumerate(zip(ds, payloads, strict=True)):
        message = tf.train.Example.FromString(payload).features.feature
        expected = {key: examples.comparable_message(message[key]) for key in message}
        assert {key: examples.comparable(value) for key, value in sample.items()} == expected
        present = {key: column[row] for key, column in batch.items() if column[row] is not None}
        assert {key: examples.comparable(value) for key, value in present.items()} == expected


def test_declared_features_are_what_parse_example_gives(tf, make):
    rng = np.random.default_rng(0)
    records = [
        {
            "grid": rng.integers(-(2**63), 2**63, 6) >> rng.integers(0, 64, 6),
            "tokens": rng.integers(0, 9, row % 4),
            "name": b"n\0" * row,
            "pixels": rng.random(6).astype("<f2").tobytes(),
            **({"point": rng.random(3)} if row % 3 else {}),
        }
        for row in range(3000)
    ]
    features = {
        "grid": Fixed("int64", (2, 3)),
        "xyz": Fixed("float32", (3,), default=-1, key="point"),
        "tokens": Ragged("int64"),
        "name": Fixed("bytes"),
        "pixels": Raw("float16", (3, 2)),
    }
    ds = make(records, features)
    order = rng.permutation(len(ds))
    theirs = tf.io.parse_example(
        fastrec.Records(ds.files)[order],
        {
            "grid": tf.io.FixedLenFeature((2, 3), tf.int64),
            "point": tf.io.FixedLenFeature((3,), tf.float32, [-1] * 3),
            "tokens": tf.io.RaggedFeature(tf.int64),
            "name": tf.io.FixedLenFeature((), tf.string),
            "pixels": tf.io.FixedLenFeature((), tf.string),
        },
    )
    ours = ds[order]
    np.testing.assert_array_equal(ours["grid"], theirs["grid"].numpy(), strict=True)
    np.testing.assert_array_equal(ours["xyz"], theirs["point"].numpy(), strict=True)
    pixels = tf.io.decode_raw(theirs["pixels"], tf.float16).numpy().reshape(-1, 3, 2)
    np.testing.assert_array_equal(ours["pixels"], pixels, strict=True)
    assert [tokens.tolist() for tokens in ours["tokens"]] == theirs["tokens"].to_list()
    assert ours["name"] == theirs["name"].numpy().tolist()


def test_types_of_a_batch_do_not_depend_on_its_records(make):
    features = {"n": Fixed("int64"), "tokens": Ragged("int64"), "name": Fixed("str")}
    ds = make([{"n": 1, "tokens": [1, 2], "name": "é"}] * 2, features)
    for batch in (ds[[]], ds[[0]], ds[:]):
        assert (batch["n"].dtype, batch["n"].ndim) == (np.int64, 1)
        assert type(batch["tokens"]) is type(batch["name"]) is list
    assert ds[0]["name"] == "é"
    assert type(ds[0]["n"]) is int


@pytest.mark.parametrize(
    ("feature", "found"),
    [
        (Fixed("int64", key="absent"), r"'absent': missing.*\"x\""),
        (Fixed("float32", (2,)), "expected float32 values, found 2 int64 values"),
        (Fixed("int64", (3,)), r"expected 3 int64 values for \(3,\) int64, found 2"),
        (Fixed("int64", default=0), "found 2 int64 values"),
        (Fixed("uint8", (2,)), "found 300, which uint8 cannot hold"),
        (Ragged("bytes"), "expected bytes values, found 2 int64"),
        (Raw("int32", (2,), key="text"), "expected 8 bytes.*found 3"),
        (Raw("int16", key="text"), "found 3"),
        (Fixed("str", key="text"), "not UTF-8"),
        (Sequence(Fixed("int64")), "leave out Sequence"),
        (Image("text"), "'text'|'x'"),
    ],
    ids=repr,
)
def test_a_mismatch_names_file_record_key_and_what_was_found(make, feature, found):
    ds = make([{"x": [1, 300], "text": b"\xffab"}] * 3, {"x": feature})
    for key in (2, [2]):
        with pytest.raises(fastrec.Error, match=rf"data\.tfrecord: record 2: feature .*({found})"):
            ds[key]


def test_empty_and_kindless_features_are_not_errors(make):
    records = [{"x": np.empty(0, np.int64)}, {"x": []}, {"y": 1}]
    features = {"x": Ragged("int64"), "filled": Fixed("int64", (2,), default=[4, 5], key="x")}
    batch = make(records, features)[:]
    assert [(x.dtype, len(x)) for x in batch["x"]] == [(np.int64, 0)] * 3
    assert batch["filled"].tolist() == [[4, 5]] * 3


def test_narrower_types_and_string_defaults(make):
    features = {
        "small": Fixed(np.int8, 2, key="x"),
        "wide": Fixed("float64", key="f"),
        "flag": Fixed(bool, default=True),
        "names": Fixed(bytes, (2, 1), default=b"a\0"),
    }
    sample = make([{"x": [-128, 127], "f": 0.5}], features)[0]
    np.testing.assert_array_equal(sample["small"], np.array([-128, 127], np.int8), strict=True)
    assert (sample["wide"].dtype, sample["wide"], sample["flag"]) == (np.float64, 0.5, True)
    assert sample["names"] == [[b"a\0"], [b"a\0"]]


def test_images_and_masks_are_decoded(make):
    mask = np.arange(12, dtype=np.uint8).reshape(3, 4)
    features = {"rgb": Image(key="png"), "bgr": Image("png", color="bgr"), "mask": Mask()}
    batch = make([{"png": encoded(photo(0)), "mask": encoded(mask)}], features)[:]
    assert type(batch["rgb"]) is list
    np.testing.assert_array_equal(batch["rgb"][0], photo(0))
    np.testing.assert_array_equal(batch["bgr"][0], photo(0)[..., ::-1])
    np.testing.assert_array_equal(batch["mask"][0], mask, strict=True)


def test_feature_lists_come_by_key(tmp_path):
    lists = {"xy": [[1, 2], [3, 4], [5, 6]], "words": [[b"a"], []], "frames": [encoded(photo(1))]}
    ds = dataset_of(tmp_path / "s.tfrecord", [fastrec.encode_sequence_example({"id": 7}, lists)])
    assert [step.tolist() for step in ds[0]["xy"]] == lists["xy"]
    assert (ds[0]["id"].tolist(), ds[0]["words"]) == ([7], lists["words"])
    features = {
        "xy": Sequence(Fixed("int64", (2,))),
        "words": Sequence(Ragged("bytes")),
        "frames": Sequence(Image()),
    }
    sample = fastrec.Dataset(ds.files, features)[0]
    np.testing.assert_array_equal(sample["xy"], np.array(lists["xy"]), strict=True)
    np.testing.assert_array_equal(sample["frames"][0], photo(1))
    assert sample["words"] == lists["words"]
    with pytest.raises(ValueError, match=r"'xy': step 0: expected 3"):
        fastrec.Dataset(ds.files, {"xy": Sequence(Fixed("int64", (3,)))})[0]


def test_a_list_that_shares_its_key_with_the_context_is_not_dropped(make):
    ds = make([fastrec.encode_sequence_example({"x": 1}, {"x": [2, 3]})])
    with pytest.raises(fastrec.Error, match="features="):
        ds[0]
    features = {"x": Fixed("int64"), "xs": Sequence(Fixed("int64"), key="x")}
    assert fastrec.Dataset(ds.files, features)[0]["xs"].tolist() == [2, 3]


def test_a_record_that_is_no_example_points_to_records(make):
    with pytest.raises(fastrec.Error, match=r"record 0: not an Example.*fastrec\.Records"):
        make([b"\xff\xff"])[0]


@pytest.mark.parametrize(
    "build",
    [
        lambda: Fixed("complex64"),
        lambda: Fixed("int64", (None, 3)),
        lambda: Fixed("int64", (3,), default=[1, 2]),
        lambda: Fixed("int64", default=0.5),
        lambda: Fixed("bytes", default=0),
        lambda: Raw(np.dtype(">u2"), (2,)),
        lambda: Raw("uint8", (2**20, 2**20)),
        lambda: Image(color="cmyk"),
    ],
)
def test_a_bad_declaration_is_refused_at_once(build):
    with pytest.raises(ValueError, match=r"dtype|shape|color"):
        build()


@pytest.mark.parametrize(
    "name", ["tfx_mnist.tfrecord", "tfx_penguin.tfrecord.gz", "tfx_sequence.tfrecord.gz"]
)
def test_real_files_give_the_values_that_tensorflow_reads(tf, data, name):
    path = data / "records" / name
    payloads = tf.data.TFRecordDataset(str(path), "GZIP" if name.endswith(".gz") else "")
    for sample, payload in zip(fastrec.Dataset(path), payloads.as_numpy_iterator(), strict=True):
        message = tf.train.SequenceExample.FromString(payload)
        context, lists = message.context.feature, message.feature_lists.feature_list
        assert sample.keys() == {*context, *lists}
        for key in context:
            assert examples.comparable(sample[key]) == examples.comparable_message(context[key])
        for key in lists:
            steps = map(examples.comparable_message, lists[key].feature)
            assert list(map(examples.comparable, sample[key])) == list(steps)
