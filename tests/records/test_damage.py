"""Whatever happens to a file, the result is the right data or an error that says where."""

import bisect
import gzip
import os
import shutil
import subprocess
import sys
import zlib

import pytest

import fastrec
from fastrec import CorruptRecordError, Records
from support.tfrecord import boundaries, flip, framed, header, some_records, write_foreign

pytestmark = pytest.mark.filterwarnings("ignore:skipped")

SMALL = [b"first", b"", b"x" * 23, b"last\0\0"]
STARTS = boundaries(SMALL)


@pytest.fixture(params=["foreign", "file", "folder"])
def make(request, tmp_path, write):
    """make(records, compression): what to open, and the one file in it."""

    def run(records, compression=None):
        if request.param == "foreign":
            return (write_foreign(tmp_path / "a.tfrecord", records, compression),) * 2
        dst = tmp_path / ("a.tfrecord" if request.param == "file" else "set")
        write(dst, records, compression=compression)
        return dst, dst if dst.is_file() else dst / "part-00000.tfrecord"

    run.ours = request.param != "foreign"
    return run


def outcome(path, file, **options):
    try:
        return list(Records(path, **options))
    except CorruptRecordError as error:
        assert error.path == str(file)
        assert 0 <= error.offset <= file.stat().st_size
        return error


def test_a_flipped_bit_at_every_offset_costs_one_record(make):
    path, file = make(SMALL)
    for offset in range(STARTS[-1]):
        flip(file, offset, offset % 8)
        lost = bisect.bisect(STARTS, offset) - 1
        for mmap in (False, True):
            assert outcome(path, file, mmap=mmap).offset == STARTS[lost]
        rest = Records(path, on_error="skip")
        assert list(rest) == SMALL[:lost] + SMALL[lost + 1 :]
        [problem] = rest.problems
        assert (problem.offset, problem.length) == (STARTS[lost], len(SMALL[lost]) + 16)
        assert fastrec.verify(path).problems == [problem]
        flip(file, offset, offset % 8)


def test_a_cut_at_every_offset_keeps_the_records_before_it(make):
    path, file = make(SMALL)
    for size in reversed(range(STARTS[-1])):
        os.truncate(file, size)
        whole = bisect.bisect(STARTS, size) - 1
        noticed = make.ours or size not in STARTS
        if noticed:
            assert outcome(path, file).offset == STARTS[whole]
        assert list(Records(path, on_error="skip")) == SMALL[:whole]
        assert len(fastrec.verify(path).problems) == noticed


@pytest.mark.parametrize("compression", ["gzip", "zlib"])
def test_compressed_files_are_never_misread(make, compression):
    path, file = make(SMALL, compression)
    whole = file.read_bytes()
    flips = [whole[:i] + bytes([b ^ 1 << i % 8]) + whole[i + 1 :] for i, b in enumerate(whole)]
    cuts = [whole[:size] for size in range(not make.ours, len(whole))]
    for damaged in flips + cuts:
        file.write_bytes(damaged)
        result, report = outcome(path, file), fastrec.verify(path)
        assert result == SMALL or (isinstance(result, CorruptRecordError) and not report)
        assert damaged in flips or not report
        saved = list(Records(path, on_error="skip"))
        assert saved == [record for record in SMALL if record in saved]
        assert len(saved) == report.count


def test_damaged_deflate_never_repeats_a_record(tmp_path):
    records = [b"%02d" % number for number in range(6)]
    path = write_foreign(tmp_path / "a", records, "zlib")
    for bit in range(path.stat().st_size * 8):
        flip(path, bit // 8, bit % 8)
        saved = list(Records(path, on_error="skip"))
        assert saved == sorted(set(saved) & set(records))
        flip(path, bit // 8, bit % 8)


def test_a_loop_gets_every_record_before_the_damage_and_others_stay_readable(make):
    records = some_records(500)
    path, file = make(records)
    flip(file, boundaries(records)[300] + 13)
    opened, seen = Records(path), []
    with pytest.raises(CorruptRecordError, match=r"data fails its checksum.*on_error"):
        seen.extend(opened)
    assert seen == records[:300]
    assert opened[301:] == records[301:]
    assert Records(path, check=False)[300] != records[300]


@pytest.mark.parametrize("compression", ["gzip", "zlib"])
def test_our_compressed_files_lose_one_segment(tmp_path, write, compression):
    records = some_records(2000, 300)
    file = write(tmp_path / "a.tfrecord", records, compression=compression)
    size = file.stat().st_size
    for offset in [0, *range(30, size, size // 12), size - 1]:
        flip(file, offset)
        rest = Records(file, on_error="skip")
        saved = list(rest)
        lost = set(records) - set(saved)
        assert saved == [record for record in records if record not in lost]
        assert sum(len(record) + 16 for record in lost) < 67_000
        assert any(p.offset <= offset < p.offset + p.length for p in rest.problems)
        flip(file, offset)


def test_a_foreign_gzip_keeps_what_lies_before_the_damage_and_later_members(tmp_path):
    records = some_records(900)
    first, second = (gzip.compress(framed(part)) for part in (records[:600], records[600:]))
    half = first[: len(first) // 2]
    intact = bisect.bisect(boundaries(records), len(zlib.decompressobj(31).decompress(half))) - 1
    path = tmp_path / "a.gz"
    path.write_bytes(half)
    assert list(Records(path, on_error="skip")) == records[:intact]
    path.write_bytes(half + second)
    assert list(Records(path, on_error="skip")) == records[:intact] + records[600:]


@pytest.mark.parametrize("replacement", [b"", bytes(700), b"\xff" * 5000], ids=len)
def test_lost_and_inserted_bytes_cost_only_the_records_that_they_touch(make, replacement):
    records = some_records(100)
    path, file = make(records)
    starts, whole = boundaries(records), file.read_bytes()
    file.write_bytes(whole[: starts[40] + 13] + replacement + whole[starts[50] + 5 :])
    assert list(Records(path, on_error="skip")) == records[:40] + records[51:]


@pytest.mark.parametrize("claim", [1 << 40, (2 << 30) - 1])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.linux
def test_a_huge_length_is_refused_under_a_memory_cap(tmp_path, claim, compress):
    path = tmp_path / "huge"
    path.write_bytes(compress(framed([b"ok"]) + header(claim) + b"little"))
    script = f"""
import resource, fastrec
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
assert fastrec.verify({str(path)!r}).count == 1
fastrec.Records({str(path)!r})
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "CorruptRecordError" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "Git LFS"),
        (b"<!DOCTYPE html><html>Not found</html>", "HTML"),
        (b"PK\x03\x04" + bytes(40), "ZIP"),
        (gzip.compress(b"name,label\ncat.jpg,1\n"), "text"),
        (b"x^2 starts like a zlib stream\n", "text"),
    ],
    ids=["lfs", "html", "zip", "gzipped text", "zlib lookalike"],
)
def test_another_kind_of_file_is_named(tmp_path, content, named):
    path = tmp_path / "a.tfrecord"
    path.write_bytes(content)
    with pytest.raises(CorruptRecordError, match=f"not a TFRecord.*{named}") as caught:
        Records(path)
    assert caught.value.offset == 0
    assert named in fastrec.verify(path).problems[0].reason


@pytest.mark.parametrize("mmap", [False, pytest.param(True, marks=pytest.mark.posix)])
@pytest.mark.parametrize("check", [False, True])
def test_a_file_shortened_while_open_is_an_error(make, mmap, check):
    records = some_records(300, 1000)
    path, file = make(records)
    opened = Records(path, mmap=mmap, check=check)
    assert opened[299] == records[299]
    os.truncate(file, boundaries(records)[100] + 14)
    for key in (299, 100, [0, 200]):
        with pytest.raises(CorruptRecordError, match="shortened"):
            opened[key]
    assert opened[:100] == records[:100]


@pytest.mark.posix
def test_a_bus_error_outside_our_maps_still_ends_the_process(tmp_path):
    path = write_foreign(tmp_path / "a", [bytes(9000)])
    script = f"""
import mmap, os, resource, fastrec
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
records = fastrec.Records({str(path)!r}, mmap=True)
records[0]
with open({str(path)!r}, "r+b") as file:
    theirs = mmap.mmap(file.fileno(), 0)
    file.truncate(0)
theirs[8000]
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode < 0


@pytest.mark.parametrize("harm", ["missing", "shortened", "swapped", "grown"])
@pytest.mark.parametrize("pattern", ["", "*.tfrecord"])
def test_a_harmed_shard_is_named(tmp_path, write, harm, pattern):
    records = [b"%04d" % i for i in range(30)]
    folder = write(tmp_path / "set", records, shard_size=200)
    first, shard, _ = sorted(folder.glob("*.tfrecord"))
    {
        "missing": shard.unlink,
        "shortened": lambda: os.truncate(shard, 100),
        "swapped": lambda: shutil.copy(first, shard),
        "grown": lambda: shard.write_bytes(shard.read_bytes() + framed([b"more"])),
    }[harm]()
    with pytest.raises((CorruptRecordError, FileNotFoundError), match=shard.name):
        Records(folder / pattern)
    with pytest.warns(UserWarning, match=f"skipped 1 problem.*{shard.name}"):
        rest = Records(folder / pattern, on_error="skip")
    assert list(rest) == records[: 15 if harm == "shortened" else 10] + records[20:]
    assert [problem.path for problem in fastrec.verify(folder).problems] == [str(shard)]
