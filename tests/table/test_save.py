"""Saving views, and `fastrec copy`."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastrec
from fastrec.features import Fixed
from support.tables import as_lists, counting, foreign, source_sizes
from support.tfrecord import flip, some_records, write_foreign
from support.writing import add_images, names_in, snapshot, staged, wait_until

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def ds(photos, tmp_path):
    fastrec.write_dir(photos, tmp_path / "records", size=8, shards=2)
    return fastrec.Dataset(tmp_path / "records")


def read_by_tensorflow(tf, report, compression=None, root=""):
    shards = [shard.replace("memory://", str(root)) for shard in report.shards]
    theirs = tf.data.TFRecordDataset(shards, (compression or "").upper())
    return list(theirs.as_numpy_iterator())


@pytest.mark.parametrize("compression", [None, "gzip", "zlib"])
def test_a_view_is_saved_byte_for_byte_with_all_that_describes_it(
    tf, ds, tmp_path, compression, place
):
    rows = [20, 3, 3, 7, 11, 0, 15]
    view = ds.subset(rows)
    report = view.save(place(tmp_path / "new"), shards=3, compression=compression)
    assert read_by_tensorflow(tf, report, compression, tmp_path) == fastrec.Records(ds.files)[rows]
    assert [len(fastrec.Records(shard)) for shard in report.shards] == [3, 2, 2]
    assert (report.count, report.added, report.classes) == (7, 7, ["cat", "dog"])
    saved = fastrec.Dataset(tmp_path / "new")
    assert saved.classes == ds.classes and saved[:]["image"].shape == (7, 8, 8, 3)
    assert as_lists(saved.columns()) == as_lists(view.columns())


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_a_shuffle_too_large_for_one_chunk_is_global(tmp_path, compression):
    count = 120_000
    ds = counting(tmp_path / "in", count, shard_size="1MB", compression=compression)
    report = ds.save(tmp_path / "out", shuffle=True, seed=1, shard_size="1MB")
    order = fastrec.Dataset(tmp_path / "out").columns("n")["n"]
    np.testing.assert_array_equal(np.sort(order), np.arange(count))
    # Each tenth of the output draws evenly on each tenth of the input.
    cells = np.histogram2d(np.arange(count), order, bins=10)[0]
    assert abs(cells - count / 100).max() < 150 and (np.diff(order) == 1).sum() < 10
    assert len(report.shards) == 4 and names_in(tmp_path) == ["in", "out"]


def test_a_long_view_with_repeats_keeps_its_order(tmp_path):
    rows = np.random.default_rng(0).integers(0, 60_000, 90_000) // 3 * 3
    counting(tmp_path / "in", 60_000).subset(rows).save(tmp_path / "out.tfrecord")
    np.testing.assert_array_equal(
        fastrec.Dataset(tmp_path / "out.tfrecord").column("n")[7], rows[7]
    )
    np.testing.assert_array_equal(
        fastrec.Dataset(tmp_path / "out.tfrecord").columns("n")["n"], rows
    )


def test_the_bytes_depend_on_the_seed_alone(ds, tmp_path):
    ds.save(tmp_path / "a", shuffle=True, seed=5)
    ds.columns("height")
    ds.save(tmp_path / "b", shuffle=True, seed=5)
    ds.save(tmp_path / "c", shuffle=True, seed=6)
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b") != snapshot(tmp_path / "c")
    assert source_sizes(fastrec.Dataset(tmp_path / "c")) == source_sizes(ds)


def test_records_of_any_kind_and_none_at_all(tf, tmp_path):
    records = [b"", *some_records(20), bytes(5 << 20)]
    source = fastrec.Records(write_foreign(tmp_path / "a.tfrecord", records, "zlib"))
    report = source.save(tmp_path / "b.tfrecord.gz", shuffle=True)
    assert sorted(read_by_tensorflow(tf, report, "gzip")) == sorted(records)
    assert len(source.save(tmp_path / "spare", shards=25).shards) == 25
    assert fastrec.Dataset(source.files).subset([]).save(tmp_path / "none").count == 0
    assert len(fastrec.Dataset(tmp_path / "none")) == 0


@pytest.mark.parametrize("layout", ["default", "imagenet", "detection", "tfds"])
def test_new_labels_give_the_records_that_write_dir_would(photos, tmp_path, layout):
    options = {"size": 8, "layout": layout, "shuffle": False}
    fastrec.write_dir(photos, tmp_path / "old", **options)
    ds = fastrec.Dataset(tmp_path / "old")
    new = {path: "odd" if int(path[4:7]) % 3 else "even" for path in ds.column("path")}
    fastrec.write_dir(photos, tmp_path / "theirs", labels=new, **options)
    ds.save(tmp_path / "ours", labels=list(new.values()))
    ours, theirs = snapshot(tmp_path / "ours"), snapshot(tmp_path / "theirs")
    public = [name for name in theirs if not name.startswith("_fastrec")]
    assert {name: ours[name] for name in public} == {name: theirs[name] for name in public}
    ds.save(tmp_path / "mixed", labels=list(new.values()), shuffle=True)
    mixed = fastrec.Dataset(tmp_path / "mixed")
    names = [mixed.classes[label] for label in mixed.labels]
    assert dict(zip(mixed.column("path"), names, strict=True)) == new


def test_classes_renumber_by_name_or_name_plain_ids(ds, tmp_path):
    ds.save(tmp_path / "a", classes=["dog", "ant", "cat"])
    assert fastrec.Dataset(tmp_path / "a").labels.tolist() == (2 - 2 * ds.labels).tolist()
    ds.save(tmp_path / "b", labels=ds.labels, classes=["Katze", "Hund"])
    assert set(fastrec.Dataset(tmp_path / "b").column("class_name")) == {"Katze", "Hund"}
    with pytest.raises(ValueError, match=r"classes=\[\] for no names"):
        ds.save(tmp_path / "c", labels=np.arange(24))
    ds.save(tmp_path / "c", labels=np.arange(24), classes=[])
    plain = fastrec.Dataset(tmp_path / "c")
    assert not plain.classes and "class_name" not in plain[0] and plain[5]["label"] == 5
    theirs = foreign(tmp_path / "d.tfrecord", [{"kind": 1}, {"kind": 0}])
    declared = {"label": Fixed("int64", key="kind")}
    fastrec.Dataset(theirs, declared).save(tmp_path / "e", labels=[7, 8])
    assert fastrec.Dataset(tmp_path / "e", declared).labels.tolist() == [7, 8]


def test_relabelling_keeps_feature_lists(tmp_path):
    record = fastrec.encode_sequence_example({"label": 1}, {"steps": [[1], [2]]})
    fastrec.Records(write_foreign(tmp_path / "a.tfrecord", [record])).save(
        tmp_path / "b", labels=[4]
    )
    expected = fastrec.encode_sequence_example({"label": 4}, {"steps": [[1], [2]]})
    assert list(fastrec.Records(tmp_path / "b")) == [expected]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": [0]}, "24 records"),
        ({"labels": [0.5] * 24}, "integers or all names"),
        ({"labels": [0, "cat"] * 12}, "integers or all names"),
        ({"labels": [2] * 24, "classes": ["a", "b"]}, "a label is 2"),
        ({"classes": ["Katze", "Hund"]}, "labels=ds.labels"),
        ({"classes": ["cat", "cat"]}, "more than once"),
        ({"shards": 10**9}, "shards"),
        ({"shuffle": "no"}, "shuffle"),
    ],
)
def test_bad_arguments_write_nothing(ds, tmp_path, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ds.save(tmp_path / "new", **options)
    assert names_in(tmp_path) == ["photos", "records"]


def test_an_existing_dataset_is_kept_replaced_or_extended(ds, tmp_path):
    ds.subset([0, 1]).save(tmp_path / "new")
    with pytest.raises(FileExistsError):
        ds.save(tmp_path / "new")
    assert ds.subset([2]).save(tmp_path / "new", if_exists="overwrite").count == 1
    report = ds.subset([3, 4]).save(tmp_path / "new", if_exists="append")
    assert (report.count, report.added) == (3, 2)
    assert source_sizes(fastrec.Dataset(tmp_path / "new")) == source_sizes(ds.subset([2, 3, 4]))
    with pytest.raises(ValueError, match=r"cannot append.*classes"):
        ds.save(tmp_path / "new", classes=["dog", "cat"], if_exists="append")
    with pytest.raises(ValueError, match="holds the source"):
        ds.save(tmp_path / "records", if_exists="overwrite")


def test_damage_in_the_source_leaves_the_destination_as_it_was(tmp_path, place):
    source = counting(tmp_path / "in", 50_000)
    source.subset([1]).save(place(tmp_path / "out"))
    before, file = snapshot(tmp_path / "out"), Path(source.files[0])
    flip(file, file.stat().st_size - 10)
    with pytest.raises(fastrec.CorruptRecordError):
        source.save(place(tmp_path / "out"), shards=9, if_exists="overwrite")
    assert snapshot(tmp_path / "out") == before and names_in(tmp_path) == ["in", "out"]


@pytest.mark.parametrize("number", [pytest.param(signal.SIGINT, marks=pytest.mark.posix), None])
def test_an_interrupted_copy_publishes_nothing(tmp_path, number):
    counting(tmp_path / "in", 10_000)
    command = [sys.executable, "-m", "fastrec", "copy", "in", "out", "--shards=2000"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: staged(tmp_path, "part-00001*"))
        process.send_signal(number) if number else process.kill()
    assert process.returncode and not (tmp_path / "out").exists()
    assert fastrec.Records(tmp_path / "in").save(tmp_path / "out").count == 10_000
    assert names_in(tmp_path) == ["in", "out"]


def test_the_copy_command_merges_class_lists(cli, ds, tmp_path):
    add_images(tmp_path / "farm", ["cow/1.png", "dog/2.png"])
    fastrec.write_dir(tmp_path / "farm", tmp_path / "more", size=8)
    flags = ["--shards=2", "--shuffle", "--compression=gzip"]
    result = cli("copy", "records", "more", "both", *flags, cwd=tmp_path)
    assert "26 records of 3 classes in 2 shards" in result.stdout
    both = fastrec.Dataset(tmp_path / "both")
    assert [both.classes[label] for label in both.labels] == both.column("class_name")
    facts = json.loads(cli("info", "both", "--json", cwd=tmp_path).stdout)
    assert facts["options"]["compression"] == facts["files"][0]["compression"] == "gzip"
    assert cli("copy", "records", "both", cwd=tmp_path).returncode == 2
