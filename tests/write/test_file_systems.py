"""Mounts that lack a call or two, and writers that compete for one destination."""

import errno
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time

import pytest

import fastrec

# Each call fails with the errno in the variable of its name, if that is set.
LIMITED_MOUNT = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#define REFUSE(name) if (getenv(name)) { errno = atoi(getenv(name)); return -1; }
#define NEXT(function) ((int (*)())dlsym(RTLD_NEXT, function))
int rename(const char *from, const char *to) {
    struct stat found;
    if (stat(from, &found) == 0 && S_ISDIR(found.st_mode)) REFUSE("RENAME")
    return NEXT("rename")(from, to);
}
int linkat(int a, const char *from, int b, const char *to, int flags) {
    REFUSE("LINK") return NEXT("linkat")(a, from, b, to, flags);
}
int fdatasync(int file) { REFUSE("SYNC") return NEXT("fdatasync")(file); }
int fsync(int file) { REFUSE("SYNC") return NEXT("fsync")(file); }
"""
WRITES = """
import fastrec
for name, mode in zip(["a.tfrecord"] + ["out"] * 3, ["error", "error", "overwrite", "append"]):
    with fastrec.Writer(name, if_exists=mode) as writer:
        writer.write(mode.encode())
"""


@pytest.fixture(scope="module")
def run_on_mount(tmp_path_factory, pytestconfig):
    if sys.platform != "linux" or pytestconfig.option.emulated or not shutil.which("cc"):
        pytest.skip("needs Linux and a C compiler")
    library = tmp_path_factory.mktemp("mount") / "mount.so"
    command = ["cc", "-std=gnu11", "-shared", "-fPIC", "-o", library, "-xc", "-", "-ldl"]
    subprocess.run(command, input=LIMITED_MOUNT, text=True, check=True)

    def run(folder, **refusals):
        variables = {name: str(number) for name, number in refusals.items()}
        environment = {**os.environ, **variables, "LD_PRELOAD": str(library)}
        command = [sys.executable, "-c", WRITES]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    "refusals",
    [
        {"RENAME": errno.EMFILE, "LINK": errno.ENOSYS},
        {"RENAME": errno.EPERM, "LINK": errno.EPERM, "SYNC": errno.EINVAL},
        {"SYNC": errno.ENOTSUP},
    ],
    ids=str,
)
def test_a_limited_mount_gets_whole_datasets_and_no_litter(run_on_mount, out, refusals):
    ended = run_on_mount(out, **refusals)
    assert ended.returncode == 0, ended.stderr
    assert list(fastrec.Records(out / "out")) == [b"overwrite", b"append"]
    assert list(fastrec.Records(out / "a.tfrecord")) == [b"error"]
    assert list(out.rglob(".*")) == []


def test_a_sync_that_fails_for_real_publishes_nothing(run_on_mount, out):
    assert "Input/output error" in run_on_mount(out, SYNC=errno.EIO).stderr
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
