"""Reading records of 1 KB, with checksums on."""

import os
import shutil
import struct
import subprocess
import sys

import bagz
import numpy as np
import pytest
import tensorflow as tf
from array_record.python.array_record_module import ArrayRecordReader, ArrayRecordWriter

import fastrec

COUNT, SIZE, BATCH = 200_000, 1024, 256
THREADS = os.cpu_count()


@pytest.fixture(scope="module")
def payloads():
    content = np.random.default_rng(0).bytes(COUNT * SIZE)
    return [content[at : at + SIZE] for at in range(0, len(content), SIZE)]


@pytest.fixture(scope="module")
def path(tmp_path_factory, payloads):
    """A file of TensorFlow's making."""
    path = tmp_path_factory.mktemp("records") / "data.tfrecord"
    with tf.io.TFRecordWriter(str(path)) as writer:
        for payload in payloads:
            writer.write(payload)
    yield str(path)
    path.unlink()


def drain(iterable):
    for _ in iterable:
        pass


def test_iterate(race, path):
    def batched(size):
        dataset = tf.data.TFRecordDataset(path, buffer_size=1 << 20)
        dataset = dataset.batch(size).prefetch(tf.data.AUTOTUNE)
        return lambda: drain(dataset)

    records = fastrec.Records(path)
    peers = {f"tf.data, batches of {size}": batched(size) for size in (256, 4096)}
    race("iterate over 1 KB records", COUNT, lambda: drain(records), peers)


@pytest.mark.parametrize("mmap", [False, True])
def test_random_batches(race, path, payloads, tmp_path, mmap):
    theirs = str(tmp_path / "data.array_record")
    writer = ArrayRecordWriter(theirs, "group_size:1,uncompressed")
    for payload in payloads:
        writer.write(payload)
    writer.close()
    batches = np.random.default_rng(1).integers(0, COUNT, (200, BATCH)).tolist()

    def array_record(parallelism):
        options = f"readahead_buffer_size:0,max_parallelism:{parallelism}"
        reader = ArrayRecordReader(theirs, options, file_reader_buffer_size=2 * SIZE)
        assert reader.read(batches[0]) == records[batches[0]]
        return lambda: drain(map(reader.read, batches))

    records = fastrec.Records(path, mmap=mmap)
    peers = {f"ArrayRecord, parallelism {count}": array_record(count) for count in (0, THREADS)}
    race(
        f"random batches of {BATCH} records" + ", mmap" * mmap,
        len(batches) * BATCH,
        lambda: drain(records[batch] for batch in batches),
        peers,
    )


def test_random_single_reads(race, path, payloads, tmp_path):
    theirs = str(tmp_path / "data.bagz")
    with bagz.Writer(theirs, bagz.Writer.Options(compression=bagz.CompressionNone())) as writer:
        for payload in payloads:
            writer.write(payload)
    indices = np.random.default_rng(2).integers(0, COUNT, COUNT).tolist()

    def one_by_one(source):
        assert source[7] == payloads[7]

        def read():
            for index in indices:
                source[index]

        return read

    options = bagz.Reader.Options(
        compression=bagz.CompressionNone(), limits_storage=bagz.LimitsStorage.IN_MEMORY
    )
    peers = {"bagz": one_by_one(bagz.Reader(theirs, options))}
    race("random single reads, mmap", COUNT, one_by_one(fastrec.Records(path, mmap=True)), peers)


def test_build_an_index(race, path, tmp_path):
    def python_scan():
        with open(path, "rb") as file, open(tmp_path / "text.idx", "w") as index:
            offset = 0
            while head := file.read(12):
                size = struct.unpack_from("<Q", head)[0] + 16
                index.write(f"{offset} {size}\n")
                file.read(size - 12)
                offset += size

    def python_seeks():
        with open(path, "rb") as file, open(tmp_path / "text.idx", "w") as index:
            offset = 0
            while head := file.read(8):
                size = struct.unpack("<Q", head)[0] + 16
                index.write(f"{offset} {size}\n")
                offset = file.seek(offset + size)

    def empty_the_cache():
        shutil.rmtree(os.environ["FASTREC_CACHE"], ignore_errors=True)

    peers = {"a Python scan that reads": python_scan, "a Python scan that seeks": python_seeks}
    race("build an index", COUNT, lambda: fastrec.Records(path), peers, before=empty_the_cache)


_OPEN_AND_READ = """
import os, sys, time, fastrec

def resident():
    with open("/proc/self/statm") as status:
        return int(status.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

open_records = fastrec.Records
before, start = resident(), time.perf_counter()
records = open_records(sys.argv[1])
records[len(records) // 2]
seconds = time.perf_counter() - start
for index in range(0, len(records), 1000):
    records[index]
print(seconds, (resident() - before) / len(records))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_open_ten_million_records(figure, tmp_path):
    path = tmp_path / "many.tfrecord"
    with fastrec.Writer(path) as writer:
        writer.write_columns({"label": np.arange(10_000_000) % 100})
    output = subprocess.check_output([sys.executable, "-c", _OPEN_AND_READ, path])
    seconds, size = map(float, output.split())
    figure("open ten million records and read one", f"{seconds * 1000:.1f} ms")
    figure("memory for each of them, whole index loaded", f"{size:.1f} bytes")
