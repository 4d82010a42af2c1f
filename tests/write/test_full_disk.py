"""Disks that are too small, and mount points: real ones, in a namespace of the test's own."""

import errno
import shutil
import subprocess
import sys
import textwrap

import pytest

import fastrec
from support.writing import names_in, snapshot

resource = pytest.importorskip("resource")

PRELUDE = """
import errno, os, sys, fastrec, pytest
from pathlib import Path
photos, disk = map(Path, sys.argv[1:])
"""


@pytest.fixture
def on_small_disk(photos, out):
    """Run a program in which `disk` is a mount point with 1 MB of room."""
    script = 'mount -t tmpfs -o size=1m small "$0" && exec "$@"'
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, out]
    if (
        not shutil.which("unshare")
        or subprocess.run([*mounted, "true"], capture_output=True).returncode
    ):
        pytest.skip("this user cannot mount a file system")

    def run(program):
        command = [*mounted, sys.executable, "-c", PRELUDE + textwrap.dedent(program), photos, out]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    return run


def test_a_full_disk_keeps_the_earlier_dataset_and_the_finished_shards(on_small_disk):
    on_small_disk("""
        fastrec.write_dir(photos, disk / "a", size=8)
        (disk / "filler").write_bytes(bytes(750_000))
        options = dict(size=80, compression="gzip", shards=8, if_exists="overwrite")
        with pytest.raises(OSError) as raised:
            fastrec.write_dir(photos, disk / "a", **options)
        assert raised.value.errno == errno.ENOSPC
        assert fastrec.Dataset(disk / "a")[:]["image"].shape == (24, 8, 8, 3)
        (disk / "filler").unlink()
        assert fastrec.write_dir(photos, disk / "a", **options).resumed > 0
        assert fastrec.verify(disk / "a").count == 24
        assert os.listdir(disk) == ["a"]
    """)


def test_a_mount_point_is_filled_in_place(on_small_disk):
    on_small_disk("""
        (disk / "lost+found").mkdir()
        fastrec.write_dir(photos, disk, size=8, shards=3)
        fastrec.write_dir(photos, disk, size=9, shards=1, if_exists="overwrite")
        assert sorted(os.listdir(disk)) == ["_fastrec", "lost+found", "part-00000.tfrecord"]
        assert fastrec.Dataset(disk)[:]["image"].shape == (24, 9, 9, 3)
    """)


def test_splits_on_a_full_disk_stay_as_they_were(on_small_disk):
    on_small_disk("""
        import itertools, warnings
        def write(size):
            fractions = {"train": 0.5, "val": 0.5}
            options = dict(size=size, encoding="png", layout="tfds", if_exists="overwrite")
            fastrec.write_splits(photos, disk, fractions=fractions, **options)
        def sizes():
            return {len(fastrec.Dataset(disk / name)[0]["image"]) for name in ("train", "val")}
        write(4)
        room = os.statvfs(disk).f_bavail * os.statvfs(disk).f_frsize
        (disk / "filler").write_bytes(bytes(room))
        for pages in itertools.count(1):
            os.truncate(disk / "filler", room - pages * 4096)
            try:
                write(8)
                break
            except OSError as error:
                assert error.errno == errno.ENOSPC and sizes() == {4}
        assert pages > 10 and sizes() == {8}
    """)


def test_raw_output_that_cannot_fit_is_refused_at_the_start(photos, out):
    each = 20_000**2 * 3
    paths = [photos / "cat" / "002.jpg"] * (2 * shutil.disk_usage(out).free // each + 1)
    with pytest.raises(OSError, match="MB free") as raised:
        fastrec.write_dir(paths, out / "a", size=20_000)
    assert raised.value.errno == errno.ENOSPC
    assert names_in(out) == []


@pytest.mark.parametrize("name", ["records", "a.tfrecord"])
def test_a_failed_write_names_dst_and_spares_it(photos, out, name):
    fastrec.write_dir(photos, out / name, size=8)
    before = snapshot(out)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError) as raised:
            fastrec.write_dir(photos, out / name, size=64, if_exists="overwrite")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.errno == errno.EFBIG
    assert name in raised.value.filename
    assert snapshot(out) == before
