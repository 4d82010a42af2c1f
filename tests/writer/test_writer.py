import gc
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastrec
from support.examples import tf_example


def write(dst, records, **options):
    with fastrec.Writer(dst, **options) as writer:
        writer.write_many(records)
    return writer.files


def tf_read(tf, files, compression=None):
    dataset = tf.data.TFRecordDataset(list(map(str, files)), (compression or "").upper())
    return list(dataset.as_numpy_iterator())


def test_file_is_byte_identical_to_tensorflow(tf, tmp_path):
    records = [b"", b"x", b"zeros\0\0", bytes(range(256)) * 3000]
    with fastrec.Writer(tmp_path / "ours.tfrecord") as writer:
        for record, kind in zip(records, (bytes, bytearray, memoryview, bytes), strict=True):
            writer.write(kind(record))
    with tf.io.TFRecordWriter(str(tmp_path / "theirs")) as oracle:
        for record in records:
            oracle.write(record)
    assert (tmp_path / "ours.tfrecord").read_bytes() == (tmp_path / "theirs").read_bytes()


@given(
    records=st.lists(st.binary(max_size=300), max_size=20),
    compression=st.sampled_from([None, "gzip", "zlib"]),
    shard_size=st.none() | st.integers(1, 1000),
)
def test_tensorflow_reads_any_records_in_order(tf, records, compression, shard_size):
    with tempfile.TemporaryDirectory() as folder:
        files = write(Path(folder, "out"), records, compression=compression, shard_size=shard_size)
        assert files == sorted(map(str, Path(folder, "out").glob("*.tfrecord*")))
        assert tf_read(tf, files, compression) == records
        assert list(fastrec.Records(Path(folder, "out"))) == records


def test_shards_end_at_the_target_size(tmp_path):
    files = write(tmp_path / "out", [bytes(84)] * 25, shard_size="1kB")
    assert [os.path.getsize(file) for file in files] == [1000, 1000, 500]


def test_gz_name_implies_gzip(tf, tmp_path):
    assert tf_read(tf, write(tmp_path / "a.TFRecord.gz", [b"x"]), "gzip") == [b"x"]


def test_dicts_and_columns_become_the_examples_that_tensorflow_builds(tf, tmp_path):
    rows, rng = 2500, np.random.default_rng(0)
    columns = {
        "x": np.asfortranarray(rng.normal(size=(rows, 2, 3))),
        "y": rng.integers(-100, 100, rows, np.int8),
        "none": np.empty((rows, 0), np.float32),
        "name": np.array([f"é{row}" for row in range(rows)]),
        "tokens": [np.arange(row % 4) for row in range(rows)],
    }
    with fastrec.Writer(tmp_path / "out") as writer:
        writer.write_columns(columns)
        writer.write({key: column[7] for key, column in columns.items()})

    def expected(row):
        x, y, none, name, tokens = (column[row] for column in columns.values())
        values = (x.ravel().astype(np.float32), np.array([y]), none, [name.encode()], tokens)
        return tf_example(tf, dict(zip(columns, values, strict=True)))

    assert tf_read(tf, writer.files) == [*map(expected, range(rows)), expected(7)]


@pytest.mark.parametrize(
    ("method", "argument", "error", "message"),
    [
        ("write", "text", TypeError, "bytes or a dict, not str"),
        ("write", {"a": 1, "bad": None}, TypeError, "'bad'"),
        ("write_many", {"a": 1}, TypeError, "not one dict"),
        ("write_columns", {"a": [1, 2], "b": [1]}, ValueError, "'a': 2, 'b': 1"),
        ("write_columns", {"bad": "text"}, TypeError, "'bad'"),
        ("write_columns", {"bad": [1, 2**64]}, ValueError, "'bad'"),
        ("write_columns", {"bad": np.array([2**63], np.uint64)}, ValueError, "'bad'"),
    ],
)
def test_refused_call_writes_nothing(tf, tmp_path, method, argument, error, message):
    with fastrec.Writer(tmp_path / "out") as writer:
        writer.write(b"before")
        with pytest.raises(error, match=message):
            getattr(writer, method)(argument)
        writer.write(b"after")
    assert tf_read(tf, writer.files) == [b"before", b"after"]


@pytest.mark.parametrize("name", ["out", "out.tfrecord"])
def test_exception_publishes_nothing_and_keeps_the_earlier_dataset(tmp_path, name):
    def fail(**options):
        with pytest.raises(KeyError), fastrec.Writer(tmp_path / name, **options) as writer:
            writer.write_many([bytes(100_000)] * 10)
            raise KeyError

    fail()
    assert list(tmp_path.iterdir()) == []
    write(tmp_path / name, [b"earlier"])
    fail(if_exists="overwrite")
    assert list(fastrec.Records(tmp_path / name)) == [b"earlier"]
    with pytest.raises(FileExistsError):
        fastrec.Writer(tmp_path / name)


def test_writer_never_closed_warns(tmp_path):
    with pytest.warns(RuntimeWarning, match="never closed"):
        fastrec.Writer(tmp_path / "out").write(b"lost")
        gc.collect()
    assert list(tmp_path.iterdir()) == []


def run(program, cwd):
    command = [sys.executable, "-c", "import fastrec, os, sys\n" + program]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result


def test_writer_still_open_at_exit_warns(tmp_path):
    assert "never closed" in run("writer = fastrec.Writer('out')", tmp_path).stderr


@pytest.mark.posix
def test_failed_write_cannot_be_closed_into_a_short_dataset(tmp_path):
    program = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
writer = fastrec.Writer("out")
for step in (lambda: writer.write_many([bytes(100_000)] * 300), writer.close):
    try:
        step()
    except (OSError, ValueError) as error:
        print(error)
"""
    too_large, refused = run(program, tmp_path).stdout.splitlines()
    assert "File too large" in too_large and "an earlier write failed" in refused
    assert not (tmp_path / "out").exists()


@pytest.mark.posix
def test_forked_child_leaves_the_parents_writer_alone(tmp_path):
    program = """
with fastrec.Writer("out") as writer:
    writer.write(bytes(1_000_000))
    if os.fork() == 0:
        try:
            writer.write(b"child")
        except ValueError as error:
            print(error)
        sys.exit()
    os.wait()
    writer.write(b"parent")
"""
    assert "parent process" in run(program, tmp_path).stdout
    assert list(fastrec.Records(tmp_path / "out")) == [bytes(1_000_000), b"parent"]


def test_closed_writer_refuses_records(tmp_path):
    with fastrec.Writer(tmp_path / "out") as writer:
        writer.close()
    with pytest.raises(ValueError, match="closed"):
        writer.write(b"late")


def test_threads_may_share_a_writer(tf, tmp_path):
    records = [b"%05d" % number * 200 for number in range(4000)]
    with (
        fastrec.Writer(tmp_path / "out", shard_size="1MB") as writer,
        ThreadPoolExecutor(4) as pool,
    ):
        list(pool.map(writer.write, records))
    assert sorted(tf_read(tf, writer.files)) == records


def test_append_adds_shards_after_the_old_records(tf, tmp_path):
    old = write(tmp_path / "out", [b"a", b"b"], compression="gzip", if_exists="append")
    with pytest.raises(ValueError, match="compression"):
        fastrec.Writer(tmp_path / "out", if_exists="append")
    new = write(tmp_path / "out", [b"c"], compression="gzip", if_exists="append")
    assert new[:-1] == old
    assert tf_read(tf, new, "gzip") == list(fastrec.Records(tmp_path / "out")) == [b"a", b"b", b"c"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("out", {"compression": "lz4"}, "'gzip', 'zlib'"),
        ("out", {"shard_size": "big"}, "256MB"),
        ("out", {"if_exists": "replace"}, "'overwrite'"),
        ("a.tfrecord", {"shard_size": 10}, "needs a folder"),
        ("a.tfrecord.gz", {"compression": "zlib"}, "gzip"),
    ],
)
def test_bad_arguments_are_refused_at_once(tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        fastrec.Writer(tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([1, 2.5], [[1], [2.5]]),
        (np.array([True, 2.5], object), [[1], [2.5]]),
        ([[1, 2], [], [[0.5]]], [[1, 2], [], [0.5]]),
        ([np.arange(2), np.ones(1)], [[0, 1], [1]]),
        ([0] * 3000 + [0.5], [[0]] * 3000 + [[0.5]]),
    ],
)
def test_a_column_has_one_type_in_all_rows(tf, tmp_path, column, expected):
    with fastrec.Writer(tmp_path / "d.tfrecord") as writer:
        writer.write_columns({"x": column})
    records = list(fastrec.Records(writer.files))
    parsed = tf.io.parse_example(records, {"x": tf.io.RaggedFeature(tf.float32)})
    assert parsed["x"].to_list() == expected


def test_a_column_of_strings_with_nan_or_of_itself_is_refused(tmp_path):
    endless = []
    endless += [endless] * 3
    with fastrec.Writer(tmp_path / "d.tfrecord") as writer:
        with pytest.raises(TypeError, match="'name' mixes strings with numbers"):
            writer.write_columns({"name": np.array(["a", np.nan], object)})
        with pytest.raises(ValueError, match="'x' is nested"):
            writer.write_columns({"x": endless})
    assert not fastrec.Records(writer.files)
