"""Mounts that lack a call or two, and writers that compete for one destination."""

import errno
import multiprocessing
import subprocess
import sys
import tempfile
import time

import pytest

import fastrec

WRITES = """
import fastrec
for name, mode in zip(["a.tfrecord"] + ["out"] * 3, ["error", "error", "overwrite", "append"]):
    with fastrec.Writer(name, if_exists=mode) as writer:
        writer.write(mode.encode())
"""


@pytest.mark.parametrize(
    "refusals",
    [
        {"RENAME": errno.EMFILE, "LINK": errno.ENOSYS},
        {"RENAME": errno.EPERM, "LINK": errno.EPERM, "SYNC": errno.EINVAL},
        {"SYNC": errno.ENOTSUP, "EXCHANGE": errno.EINVAL},
    ],
    ids=str,
)
def test_a_limited_mount_gets_whole_datasets_and_no_litter(run_on_mount, out, refusals):
    ended = run_on_mount(out, "-c", WRITES, **refusals)
    assert ended.returncode == 0, ended.stderr
    assert list(fastrec.Records(out / "out")) == [b"overwrite", b"append"]
    assert list(fastrec.Records(out / "a.tfrecord")) == [b"error"]
    assert list(out.rglob(".*")) == []


def test_a_sync_that_fails_for_real_publishes_nothing(run_on_mount, out):
    assert "Input/output error" in run_on_mount(out, "-c", WRITES, SYNC=errno.EIO).stderr
    assert list(out.iterdir()) == []


def compete(dst, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        try:
            with fastrec.Writer(dst):
                raise LookupError
        except LookupError:
            pass
        except OSError as error:
            assert error.errno == errno.EBUSY, error


def test_a_competing_writer_is_only_ever_told_that_dst_is_busy(out):
    with multiprocessing.get_context("spawn").Pool(3) as pool:
        pool.starmap(compete, [(out / "new" / "out", 2)] * 3)
    assert not (out / "new" / "out").exists()


@pytest.mark.posix
def test_a_read_only_dst_is_refused_on_opening():
    program = """
import fastrec, os
fastrec.Writer("out").close()
os.chmod("out", 0o555)
if os.getuid() == 0:
    os.chmod(".", 0o777), os.setuid(65534)
fastrec.Writer("out", if_exists="overwrite")
"""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", program]
        ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert "PermissionError" in ended.stderr and "may not be written" in ended.stderr
