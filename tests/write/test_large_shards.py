"""Shards of many megabytes, which threads of their own write in pieces."""

import gzip
import subprocess
import sys
import zlib

import pytest

import fastrec

SIZE = 400


@pytest.mark.parametrize("compression", [None, "gzip", "zlib"])
def test_tensorflow_reads_the_same_bytes_from_any_number_of_threads(
    photos, tmp_path, tf, compression
):
    options = {"size": SIZE, "compression": compression}
    (one,) = fastrec.write_dir(photos, tmp_path / "one", threads=1, **options).shards
    (many,) = fastrec.write_dir(photos, tmp_path / "many", threads=16, **options).shards
    with open(one, "rb") as first, open(many, "rb") as second:
        content = first.read()
        assert content == second.read()
    theirs = list(tf.data.TFRecordDataset(many, (compression or "").upper()).as_numpy_iterator())
    assert theirs == list(fastrec.Records(many)) and len(theirs) == 24
    plain = {None: bytes, "gzip": gzip.decompress, "zlib": zlib.decompress}[compression](content)
    assert len(plain) == sum(len(record) + 16 for record in theirs)


@pytest.mark.parametrize("limit", [3 << 20, (3 << 20) + 1001, 24 * SIZE * SIZE * 3 - 7])
def test_a_write_that_fails_on_another_thread_publishes_nothing(photos, out, limit):
    pytest.importorskip("resource")
    program = f"""
import errno, fastrec, resource, sys
resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
try:
    fastrec.write_dir(sys.argv[1], sys.argv[2], size={SIZE})
except OSError as error:
    sys.exit(error.errno != errno.EFBIG or "records" not in error.filename)
sys.exit("it was published")
"""
    subprocess.run([sys.executable, "-c", program, photos, out / "records"], check=True)
    assert not list(out.iterdir())
