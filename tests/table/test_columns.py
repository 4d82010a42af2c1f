"""Columns hold what the records hold, and `find` searches them."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fastrec
from fastrec.features import Fixed
from support.examples import tf_example
from support.pixels import exif
from support.tables import as_lists, counting, foreign, source_sizes, upright_sizes
from support.tfrecord import write_foreign

pytestmark = pytest.mark.filterwarnings("error")

INTEGERS = st.sampled_from([1, 7, 8, 16, 17, 32, 63]).flatmap(
    lambda bits: st.integers(-(2**bits), 2**bits - 1)
)
ROWS = st.lists(st.tuples(INTEGERS, st.floats(width=32), st.text(max_size=12)), min_size=1)


@given(ROWS, st.sampled_from([None, "gzip", "zlib"]), st.integers(0, 5))
def test_columns_equal_what_tensorflow_parses(tf, tmp_path_factory, rows, compression, cut):
    folder = tmp_path_factory.mktemp("records")
    features = [
        {"n": np.array([n]), "x": np.array([x], np.float32), "s": [s.encode()]} for n, x, s in rows
    ]
    records = [tf_example(tf, it) for it in features]
    write_foreign(folder / "a.tfrecord", records[:cut], compression)
    write_foreign(folder / "b.tfrecord", records[cut:], compression)
    kinds = {"n": tf.int64, "x": tf.float32, "s": tf.string}
    theirs = tf.io.parse_example(records, {k: tf.io.FixedLenFeature([], kinds[k]) for k in kinds})
    for _ in ("from the records", "from the cache"):
        ours = fastrec.Dataset(folder).columns("n", "x", "s")
        assert [it.dtype for it in ours.values()] == [np.int64, np.float32, object]
        np.testing.assert_array_equal(ours["n"], theirs["n"])
        np.testing.assert_array_equal(ours["x"], theirs["x"])
        assert [text.encode() for text in ours["s"]] == list(theirs["s"].numpy())


@pytest.mark.parametrize("layout", ["default", "imagenet", "detection", "deeplab", "tfds"])
def test_written_columns_are_those_of_the_samples_and_read_no_record(photos, tmp_path, layout):
    Image.new("RGB", (50, 20)).save(photos / "cat" / "turned.jpg", exif=exif(6))
    paths = sorted(path.relative_to(photos).as_posix() for path in photos.glob("*/*"))
    extra = {
        "site": {path: f"site {len(path) % 3}" for path in paths},
        "score": {path: at / 4 for at, path in enumerate(paths)},
        "pair": {path: [1, 2] for path in paths},
    }
    fastrec.write_dir(photos, tmp_path / "out", size=8, shards=3, layout=layout, extra=extra)
    ds = fastrec.Dataset(tmp_path / "out")
    samples = list(fastrec.Dataset(tmp_path / "out"))
    for file in ds.files:
        os.remove(file)
    table = as_lists(ds.columns())
    assert list(table) == ["path", "label", "source_height", "source_width", "score", "site"]
    assert table["path"] == [it["path"] for it in samples]
    assert table["label"] == [it["label"] for it in samples]
    assert table["site"] == [extra["site"][path] for path in table["path"]]
    assert table["score"] == [extra["score"][path] for path in table["path"]]
    assert source_sizes(ds) == upright_sizes(photos, paths)
    assert source_sizes(ds)["cat/turned.jpg"] == (50, 20)
    assert not {"source_height", "source_width"} & set(samples[0])
    with pytest.raises(fastrec.Error, match=r'record 0: feature "pair" has 2 values'):
        ds.columns("pair")


def test_a_column_of_many_pages_in_a_view(tmp_path):
    ds = counting(tmp_path / "out", 100_000, shard_size="2MB")
    rows = np.random.default_rng(0).integers(0, len(ds), 500)
    np.testing.assert_array_equal(ds.columns("n")["n"], np.arange(100_000))
    np.testing.assert_array_equal(ds.subset(rows).columns("n")["n"], rows)
    assert ds.find(n=70_000).tolist() == [70_000]


def test_missing_values_have_the_stated_results(tmp_path):
    rows = [{"other": 1}, {"x": 1.5, "s": "a", "n": 4, "label": 2}, {"x": [], "s": "", "n": -1}]
    path = foreign(tmp_path / "a.tfrecord", rows)
    ds = fastrec.Dataset(path)
    table = ds.columns("x", "s", "label", "source_width")
    np.testing.assert_array_equal(table.pop("x"), [np.nan, 1.5, np.nan])
    assert as_lists(table) == {"s": [None, "a", ""], "label": [-1, 2, -1], "source_width": [-1] * 3}
    with pytest.raises(fastrec.Error, match=r"'n' is missing in 1 record, first at index 0"):
        ds.columns("n")
    assert ds.subset([2, 1]).columns("n")["n"].tolist() == [-1, 4]
    found = [ds.find(n=None), ds.find(n=-1), ds.find(s=None), ds.find(s="")]
    assert [it.tolist() for it in found] == [[0], [2], [0], [2]]
    declared = {"number": Fixed("int64", default=9, key="n"), "s": Fixed("str", default="?")}
    ds = fastrec.Dataset(path, declared)
    assert as_lists(ds.columns("number", "s")) == {"number": [9, 4, -1], "s": ["?", "a", ""]}
    assert ds.find(s="?", number=9).tolist() == [0]
    with pytest.raises(KeyError, match="no feature 'nothing'"):
        ds.columns("nothing")


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (["a", "b"], "has 2 values"),
        (1.0, "is float32, but has another type"),
        (b"\xff\xd8\xff", "not UTF-8"),
        ("a" * 70_000, "over 64 KiB"),
    ],
    ids=["list", "type", "binary", "long"],
)
def test_what_is_not_one_value_is_refused_by_record(tmp_path, value, reason):
    path = foreign(tmp_path / "a.tfrecord", [{"v": "fine"}, {"v": "fine"}, {"v": value}])
    with pytest.raises(fastrec.Error, match=rf'a\.tfrecord: record 2: feature "v" .*{reason}'):
        fastrec.Dataset(path).columns("v")


def test_files_that_disagree_and_records_that_are_no_examples_are_refused(tmp_path):
    foreign(tmp_path / "a.tfrecord", [{"v": 1}])
    foreign(tmp_path / "b.tfrecord", [{"v": "one"}])
    with pytest.raises(fastrec.Error, match=r"b\.tfrecord: record 1: .* is bytes"):
        fastrec.Dataset(tmp_path).columns("v")
    with pytest.raises(fastrec.Error, match="not an Example"):
        fastrec.Dataset(write_foreign(tmp_path / "c.tfrecord", [b"\xff\xff"])).columns("v")


def test_stored_features_named_like_ours_keep_their_meaning(photos, tmp_path):
    paths = [path.relative_to(photos).as_posix() for path in photos.glob("*/*")]
    extra = {"source_width": dict.fromkeys(paths, "wide"), "index": dict.fromkeys(paths, 7)}
    fastrec.write_dir(photos, tmp_path / "ours", size=8, extra=extra)
    fastrec.Dataset(tmp_path / "ours").save(tmp_path / "copy")
    for name in ("ours", "copy"):
        table = fastrec.Dataset(tmp_path / name).columns()
        assert set(table["source_width"]) == {"wide"} and set(table["index"]) == {7}
        assert table["source_height"].min() >= 40
    theirs = foreign(tmp_path / "a.tfrecord", [{"source_width": 3, "label": 0.5}])
    table = fastrec.Dataset(theirs).columns("source_width", "label")
    assert as_lists(table) == {"source_width": [3], "label": [0.5]}


@given(st.lists(st.tuples(st.sampled_from(["", "a", "é", "ab"]), st.integers(0, 3)), min_size=1))
def test_find_agrees_with_a_plain_search(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("find") / "a.tfrecord"
    foreign(path, [{"path": text, "n": n, "x": n / 10} for text, n in rows])
    ds, rows = fastrec.Dataset(path).subset(slice(None, None, -1)), rows[::-1]
    for text in ("", "a", "é", "b"):
        assert ds.find(path=text).tolist() == [at for at, it in enumerate(rows) if it[0] == text]
        both = ds.find(path=text, n=1, x=0.1)
        assert both.tolist() == [at for at, it in enumerate(rows) if it == (text, 1)]
        assert both.dtype == np.int64


def test_find_takes_paths_and_refuses_values_of_another_type(photos, tmp_path):
    fastrec.write_dir(photos, tmp_path / "out", size=8)
    ds = fastrec.Dataset(tmp_path / "out")
    (index,) = ds.find(path=Path("cat", "002.jpg"))
    assert ds[index]["path"] == "cat/002.jpg" and len(pickle.dumps(ds)) < 1500
    assert ds.find(class_name="dog").tolist() == np.flatnonzero(ds.labels == 1).tolist()
    assert ds.subset([3, 5]).with_index().find(index=1).tolist() == [1]
    assert ds.find(label=0.5).tolist() == ds.find(label=2**70).tolist() == []
    for values in ({}, {"label": "cat"}, {"path": 7}, {"label": [0, 1]}):
        with pytest.raises(TypeError, match="find takes"):
            ds.find(**values)


def test_a_path_that_is_not_utf8_comes_as_in_a_sample(tmp_path):
    ds = fastrec.Dataset(foreign(tmp_path / "a.tfrecord", [{"path": b"caf\xe9.jpg"}]))
    assert ds.columns("path")["path"].tolist() == ["caf\udce9.jpg"]
    assert ds.find(path="caf\udce9.jpg").tolist() == [0]
