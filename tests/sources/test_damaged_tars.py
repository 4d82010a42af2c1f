"""Zeros and cuts in tars. Skipping may lose records, but says so, and never stores a wrong one."""

import bz2
import gzip
import io
import lzma
import random
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

import fastrec
from support.archives import edit, make_tar, noise, salvaged, zeroed


def images(count, side=4, name="{}.png", first=0):
    numbers = range(first, first + count)
    return {f"c{n % 2}/{name.format(n)}": noise(n, side + n % 3) for n in numbers}


def samples(count):
    for n in range(count):
        yield from [(f"{n}.png", noise(n, 20)), (f"{n}.cls", b"%d" % n), (f"{n}.txt", b"a %d" % n)]


def tar_of(members, **options):
    return Path(make_tar("part", members, **options)).read_bytes()


def padded(content, blocks):
    """The tar as `tar -b` would end it."""
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        archive.getmembers()
        end = archive.offset + 1024
    return content[:end] + bytes(-end % (512 * blocks))


def contents(records):
    return {path: record["image"][0] for path, record in records.items()}


@pytest.mark.parametrize(
    ("side", "name", "format"),
    [
        (4, "{}.png", tarfile.GNU_FORMAT),
        (30, "{}.png", tarfile.GNU_FORMAT),
        (4, "{:0120}.png", tarfile.GNU_FORMAT),
        (20, "é{}.png", tarfile.PAX_FORMAT),
    ],
)
def test_any_lost_disk_block_is_reported(side, name, format):
    members = images(28, side, name)
    sound = tar_of(members, format=format)
    for start in range(0, len(sound.rstrip(b"\0")), 4096):
        Path("a.tar").write_bytes(zeroed(sound, start, 4096))
        records, report = salvaged("a.tar")
        assert contents(records).items() <= members.items(), start
        # Zeros that join the marker without passing its usual length leave no trace.
        is_at_end = start + 4096 >= len(sound.rstrip(b"\0")) and len(sound) - start <= 10_752
        assert report is None or report.skipped or is_at_end, start


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_lost_long_name_is_not_replaced_by_the_short_one(format):
    members = images(4, name="{:0120}.png")
    sound = tar_of(members, format=format)
    for start, length in [(2048, 1024), (2560, 512)]:
        Path("a.tar").write_bytes(zeroed(sound, start, length))
        records, report = salvaged("a.tar")
        assert contents(records).items() < members.items() and report.skipped


@pytest.mark.parametrize("blocks", [1, 20, 126, 2048])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_joined_tars_lose_no_member(blocks, compress):
    parts = [tar_of(images(count, first=10 * count)) for count in (3, 5, 1)]
    Path("a.tar").write_bytes(compress(b"".join(padded(part, blocks) for part in parts)))
    records, report = salvaged("a.tar")
    with tarfile.open("a.tar", ignore_zeros=True) as oracle:
        assert contents(records) == {it.name: oracle.extractfile(it).read() for it in oracle}
    assert (len(records), report.skipped) == (9, [])


def test_a_join_that_looks_like_lost_blocks_is_an_error_and_skipping_takes_all():
    Path("a.tar").write_bytes(tar_of(images(16)) + tar_of(images(3, first=16)))
    with pytest.raises(fastrec.ImageError, match=r"unless two tars were joined.*at byte 16384"):
        fastrec.write_dir("a.tar", "out")
    assert contents(salvaged("a.tar")[0]) == images(19)


def test_a_lost_member_of_the_length_of_a_marker_is_no_join():
    edit(make_tar("a.tar", images(6)), lambda it: zeroed(it, 2048, 1024))
    with pytest.raises(fastrec.ImageError, match="zero bytes"):
        fastrec.write_dir("a.tar", "out")


def zstd(content, *options):
    if not shutil.which("zstd"):
        pytest.skip("needs zstd")
    return subprocess.run(["zstd", *options], input=content, capture_output=True, check=True).stdout


def in_parts(compress):
    """As the tools that compress on several threads do."""
    return lambda it: b"".join(compress(it[at : at + 9000]) for at in range(0, len(it), 9000))


COMPRESSIONS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "stored gzip": lambda it: gzip.compress(it, 0),
    "gzip in parts": in_parts(gzip.compress),
    "bzip2": in_parts(bz2.compress),
    "xz": in_parts(lambda it: lzma.compress(it, preset=0)),
    "zstd": in_parts(zstd),
    "zstd without checksums": in_parts(lambda it: zstd(it, "--no-check")),
}


@pytest.mark.parametrize("compress", COMPRESSIONS.values(), ids=COMPRESSIONS)
def test_an_unfinished_shard_gives_only_right_records(compress):
    members = dict(samples(16))
    sound, rng, kept = compress(tar_of(members)), random.Random(0), 0
    # Of a plain tar's last record, zeros in place of members look like its padding.
    for end in rng.sample(range(len(sound) - (11_264 if compress is bytes else 0)), 24):
        zeros = rng.choice([0, rng.randrange(1, 1000), len(sound) - end])
        Path("s-0.tar").write_bytes(sound[:end] + bytes(zeros))
        records, report = salvaged("s-0.tar")
        if len(records) < 2:
            continue  # So few members may not show that they are samples.
        for path, record in records.items():
            key = path.removesuffix(".png")
            found = [record["image"][0], b"%d" % record["label"][0], record["txt"][0]]
            assert found == [members[f"{key}.{it}"] for it in ("png", "cls", "txt")], (end, zeros)
        assert len(records) == 16 or report.skipped, (end, zeros)
        kept += 1
    assert kept


def test_zeroed_fields_are_damage_and_leave_the_other_labels_integers():
    members = dict(samples(4)) | {"1.cls": b"\0", "3.txt": b"a\0\0"}
    records, report = salvaged(make_tar("s-0.tar", members))
    assert {path: it["label"][0] for path, it in records.items()} == {"0.png": 0, "2.png": 2}
    assert "zero bytes" in report.skipped[0][1]


@pytest.mark.parametrize("mode", ["w", "w:gz"])
@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize(("length", "reason"), [(4097, "limit is 4096"), (5 << 20, "4 MiB")])
def test_a_name_past_the_limit(mode, format, length, reason):
    members = {"a" * 4092 + ".png": noise(0), "b" * (length - 4) + ".png": noise(1)}
    with pytest.raises(fastrec.ImageError) as caught:
        fastrec.write_dir(make_tar("a.tar", members, mode, format=format), "out")
    assert "too large" in caught.value.reason and reason in caught.value.reason
    assert len(salvaged("a.tar")[0]) == (mode == "w")


def test_a_label_past_the_limit():
    make_tar("s-0.tar", dict(samples(2)) | {"1.cls": b"x" * 4097})
    records, report = salvaged("s-0.tar")
    assert list(records) == ["0.png"]
    assert "its .cls member: too large: the limit is 4096" in report.skipped[0][1]
