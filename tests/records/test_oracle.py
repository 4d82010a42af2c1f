"""TensorFlow and zlib judge what we read and what we write."""

import gzip
import random
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastrec
from support.tfrecord import framed, some_records, write_foreign

COMPRESSIONS = [None, "gzip", "zlib"]
payloads = st.lists(st.binary(max_size=300) | st.integers(0, 70_000).map(bytes), max_size=12)


def read_with_tf(tf, path, compression):
    options = tf.io.TFRecordOptions((compression or "").upper())
    return list(tf.compat.v1.io.tf_record_iterator(str(path), options))


def write_with_tf(tf, path, records, compression):
    with tf.io.TFRecordWriter(str(path), (compression or "").upper()) as writer:
        for record in records:
            writer.write(record)
    return path


def assert_reads_every_way(path, expected, **options):
    records = fastrec.Records(path, **options)
    order = random.Random(0).sample(range(len(expected)), min(len(expected), 60))
    assert len(records) == len(expected)
    assert list(records) == expected
    assert [records[i] for i in order] == records[order] == [expected[i] for i in order]


def test_real_files_give_what_tensorflow_gives(tf, data):
    paths = sorted((data / "records").iterdir())
    assert paths
    for path in paths:
        kind = "GZIP" if path.suffix == ".gz" else ""
        expected = list(tf.data.TFRecordDataset(str(path), kind).as_numpy_iterator())
        assert_reads_every_way(path, expected)
        assert fastrec.verify(path).count == len(expected)


@given(payloads, st.sampled_from(COMPRESSIONS), st.booleans())
def test_we_read_what_tensorflow_writes(tf, tmp_path, records, compression, mmap):
    path = write_with_tf(tf, tmp_path / "theirs", records, compression)
    assert_reads_every_way(path, records, mmap=mmap)


@settings(max_examples=25)
@given(payloads, st.sampled_from(COMPRESSIONS))
def test_tensorflow_reads_what_we_write(tf, tmp_path, write, records, compression):
    path = write(tmp_path / "a.tfrecord", records, compression=compression, if_exists="overwrite")
    assert read_with_tf(tf, path, compression) == records
    assert_reads_every_way(path, records)


@pytest.fixture(scope="module")
def large():
    """Several spans' worth, with one record that crosses some."""
    records = some_records(3000, 1000)
    records[1500] = b"".join(records)[:2_500_000]
    return records


@pytest.mark.parametrize("compression", ["gzip", "zlib"])
def test_large_compressed_files_are_read_at_random(tf, tmp_path, write, large, compression):
    theirs = write_with_tf(tf, tmp_path / "theirs", large, compression)
    ours = write(tmp_path / "ours.tfrecord", large, compression=compression)
    assert read_with_tf(tf, ours, compression) == large
    # These check the trailer, and refuse a second zlib stream or member.
    inflater = zlib.decompressobj(wbits=47)
    assert inflater.decompress(ours.read_bytes()) == zlib.decompress(theirs.read_bytes(), wbits=47)
    assert inflater.eof and not inflater.unused_data
    for path in (theirs, ours):
        assert_reads_every_way(path, large)
        assert fastrec.Records(path)[1500] == large[1500]


@pytest.mark.parametrize("ours", [True, False])
def test_a_compressed_read_does_not_need_the_start_of_the_file(tf, tmp_path, write, large, ours):
    path = tmp_path / "a.tfrecord.gz"
    write(path, large) if ours else write_with_tf(tf, path, large, "gzip")
    records = fastrec.Records(path)
    with open(path, "r+b") as file:
        file.write(bytes(path.stat().st_size // 2))
    assert records[-1] == large[-1]
    with pytest.raises(fastrec.CorruptRecordError):
        records[0]


@pytest.mark.parametrize("level", [0, 1, 9])
def test_gzip_members_may_be_empty_padded_and_split_a_record(tmp_path, level):
    records = some_records(200)
    plain = framed(records)
    parts = [b"", plain[:5], plain[5:1000], b"", b"", plain[1000:], b""]
    path = tmp_path / "members"
    path.write_bytes(b"".join(gzip.compress(part, level) for part in parts) + bytes(700))
    assert_reads_every_way(path, records)


def test_joined_zlib_streams_are_all_read(tmp_path):
    records = some_records(20)
    path = tmp_path / "joined"
    path.write_bytes(zlib.compress(framed(records[:7])) + zlib.compress(framed(records[7:])))
    assert_reads_every_way(path, records)


@pytest.mark.parametrize("length", [376, 40_056, 559_903])
def test_a_length_that_imitates_compression_is_a_length(tmp_path, length):
    records = [bytes(length), b"next"]
    assert_reads_every_way(write_foreign(tmp_path / "plain", records), records)


def test_a_parallel_scan_is_not_misled_by_records_inside_records(tf, tmp_path):
    inner = framed(some_records(300))
    records = [b"%d" % i + inner for i in range(1200)]
    path = write_with_tf(tf, tmp_path / "nested", records, None)
    assert path.stat().st_size > 16 << 20
    assert list(fastrec.Records(path)) == records
    assert fastrec.verify(path).count == len(records)
