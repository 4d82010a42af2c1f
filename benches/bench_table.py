"""Columns, `find` and `save` on ten million small records."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import tensorflow as tf

import fastrec
from measure import emptier, peak_megabytes

COUNT, STEP = 10_000_000, 500_000
#: tf.data takes minutes to shuffle all the records, so the races with it use this many.
RACED = 1_000_000

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The same rows as `records`, as `table.parquet`, and the first of them as `raced`."""
    folder, rng = tmp_path_factory.mktemp("table"), np.random.default_rng(0)
    numbers = {
        "label": rng.integers(0, 1000, COUNT),
        "id": rng.integers(0, 2**62, COUNT),
        "score": rng.random(COUNT, np.float32),
    }
    pq.write_table(pa.table(numbers), folder / "table.parquet")
    plain = {"compression": None, "use_dictionary": False}
    pq.write_table(pa.table(numbers), folder / "plain.parquet", **plain)
    with fastrec.Writer(folder / "records", shard_size="256MB") as writer:
        for start in range(0, COUNT, STEP):
            names = pa.array(np.arange(start, start + STEP)).cast(pa.string())
            paths = pc.binary_join_element_wise("n01440764/n01440764_", names, ".JPEG", "")
            part = {name: values[start : start + STEP] for name, values in numbers.items()}
            writer.write_columns({"path": paths.to_pylist(), **part})
    fastrec.Dataset(folder / "records").subset(slice(RACED)).save(folder / "raced", shards=4)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("name", ["label", "id", "score"])
def test_an_indexed_column(race, folder, name):
    def ours():
        return fastrec.Dataset(folder / "records").columns(name)[name]

    def parquet(file):
        return lambda: pq.read_table(folder / file, columns=[name])

    np.testing.assert_array_equal(ours(), parquet("table.parquet")()[name])
    peers = {
        "pyarrow, default Parquet": parquet("table.parquet"),
        "pyarrow, plain Parquet": parquet("plain.parquet"),
    }
    kind = {"label": "small integers", "id": "large integers", "score": "floats"}[name]
    race(f"an indexed column of {kind}", COUNT, ours, peers)


def test_the_first_pass(race, folder):
    files = fastrec.Records(folder / "raced").files

    def tf_data(parallel):
        def parse(batch):
            return tf.io.parse_example(batch, {"id": tf.io.FixedLenFeature([], tf.int64)})["id"]

        def batches(file):
            return tf.data.TFRecordDataset(file, buffer_size=1 << 20).batch(8192).map(parse)

        parsed = tf.data.Dataset.from_tensor_slices(files).interleave(
            batches, cycle_length=parallel, num_parallel_calls=parallel
        )
        return lambda: np.concatenate(list(parsed.prefetch(4).as_numpy_iterator()))

    def empty_the_cache():
        shutil.rmtree(os.environ["FASTREC_CACHE"], ignore_errors=True)

    race(
        "the first pass for a column, a million records",
        RACED,
        lambda: fastrec.Dataset(folder / "raced").columns("id"),
        {
            f"tf.data parse_example, {count} at once": tf_data(count)
            for count in (1, os.cpu_count())
        },
        before=empty_the_cache,
    )


_FIND = """
import os, statistics, sys, time, fastrec

def resident():
    with open("/proc/self/statm") as status:
        return int(status.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

def seconds(number):
    start = time.perf_counter()
    assert ds.find(path=f"n01440764/n01440764_{number}.JPEG").tolist() == [number]
    return time.perf_counter() - start

ds = fastrec.Dataset(sys.argv[1])
before, first = resident(), seconds(0)
later = statistics.median(map(seconds, range(1, len(ds), 9973)))
print(first, later, (resident() - before) / len(ds))
"""


@on_linux
def test_find_by_path(figure, folder):
    for state in ("not indexed", "indexed"):
        output = subprocess.check_output([sys.executable, "-c", _FIND, folder / "records"])
        first, later, size = map(float, output.split())
        figure(
            f"find among ten million paths, {state}",
            f"first {first:.1f} s, then {later * 1000:.3f} ms; {size:.0f} bytes a record",
        )


def test_a_global_shuffle(race, folder, tmp_path):
    files, out = fastrec.Records(folder / "raced").files, tmp_path / "out"

    def tf_data():
        shuffled = tf.data.TFRecordDataset(files, buffer_size=1 << 20).shuffle(RACED, seed=0)
        tf.data.experimental.TFRecordWriter(str(out / "all.tfrecord")).write(shuffled)

    race(
        "save with a global shuffle, a million records",
        RACED,
        lambda: fastrec.Records(folder / "raced").save(out, shuffle=True),
        {"tf.data shuffle into TFRecordWriter": tf_data},
        before=emptier(out),
    )


@on_linux
def test_memory_of_a_global_shuffle(figure, folder, tmp_path):
    program = "import fastrec, sys; fastrec.Dataset(sys.argv[1]).save(sys.argv[2], shuffle=True)"
    peak = peak_megabytes(program, folder / "records", tmp_path / "out")
    figure("peak memory, save of ten million records with a shuffle", f"{peak:.0f} MB")
