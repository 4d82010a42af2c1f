"""Wherever `write_splits` is cut short, the splits are all old or all new, and it can be run again.

The cuts on a disk are made by this file as a program, in a process that has `failing_disk` loaded.
"""

import ctypes
import errno
import itertools
import os
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastrec

FRACTIONS = {"train": 0.5, "val": 0.5}
MOUNTS = {
    "plain": {},
    "no exchange": {"EXCHANGE": errno.EINVAL},
    "no renaming of folders": {"EXCHANGE": errno.EPERM, "RENAME": errno.EPERM, "LINK": errno.EPERM},
}


def add_photos(folder, count):
    Path("photos", folder).mkdir(parents=True)
    for number in range(count):
        Image.new("RGB", (2, 2), (number, ord(folder), 0)).save(f"photos/{folder}/{number}.png")


def write(dst, if_exists):
    options = {"layout": "tfds", "threads": 1, "if_exists": if_exists}
    reports = fastrec.write_splits("photos", dst, fractions=FRACTIONS, **options)
    return {name: report.count for name, report in reports.items()}


def opened(dst, pattern="", names=FRACTIONS):
    """The classes and records of each split that is there."""
    found = {}
    for name in names:
        try:
            split = fastrec.Dataset(f"{dst}/{name}{pattern}")
        except (FileNotFoundError, fastrec.Error) as error:
            assert not isinstance(error, fastrec.CorruptRecordError) and "lists" not in str(error)
        else:
            found[name] = split.classes, list(fastrec.Records(f"{dst}/{name}{pattern}"))
    return found


def files_of(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def description(folder):
    return {name: content for name, content in files_of(folder).items() if "/" not in name}


def copy(folder, to):
    shutil.rmtree(to, ignore_errors=True)
    shutil.copytree(folder, to)


def make_old_and_new(if_exists, url=str):
    """The folder `old`, and the folder `new` that an uninterrupted call makes of it."""
    Path("old/notes").mkdir(parents=True)
    Path("old/notes/mine.txt").write_text("mine")
    add_photos("b", 4)
    if if_exists != "error":
        write(url("old"), "error")
    add_photos("a", 4)
    copy("old", "new")
    assert write(url("new"), if_exists) == {"train": 4, "val": 4}


def is_committed(folder):
    return any(Path(folder).glob(".fastrec-commits/*/.decision"))


def cut_on_disk(cut, if_exists):
    make_old_and_new(if_exists)
    old, new, seen = opened("old"), opened("new"), set()
    for number in itertools.count(1):
        copy("old", "cut")
        if not os.fork():
            getattr(ctypes.CDLL(None), cut)(number)
            try:
                write("cut", if_exists)
            except OSError as error:
                os._exit(1 if error.errno == errno.ENOSPC else 2)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        assert status in (0, -9 if cut == "kill_at" else 1), (number, status)
        if status == 0:
            break
        copy("cut", "read")
        # Either split may be opened first, as a folder or by a glob.
        names = sorted(FRACTIONS, reverse=number % 2)
        found = opened("read", "/*.tfrecord" * (number % 3 == 0), names)
        assert found in (old, new), number
        assert description("read") == description("old" if found == old else "new"), number
        seen.add((found == new, is_committed("cut")))
        # The same call must know its work, whether or not a reader has completed it.
        for folder in ("cut", "read") if found == new and if_exists == "error" else ("cut",):
            assert write(folder, if_exists) == {"train": 4, "val": 4}
            assert files_of(folder) == files_of("new"), number
            assert not list(Path(folder).rglob(".*")), number
    assert files_of("cut") == files_of("new")
    assert seen == {(False, False), (True, True)}, seen


@pytest.mark.parametrize(
    ("cut", "if_exists", "mount"),
    [
        ("kill_at", "error", "plain"),
        ("kill_at", "overwrite", "plain"),
        ("kill_at", "append", "plain"),
        ("kill_at", "overwrite", "no exchange"),
        ("kill_at", "overwrite", "no renaming of folders"),
        ("fill_at", "error", "plain"),
        ("fill_at", "append", "plain"),
    ],
)
def test_a_kill_or_a_full_disk_at_any_step(run_on_mount, tmp_path, cut, if_exists, mount):
    # The cache outlives a killed process, so syncing would only take time.
    ended = run_on_mount(tmp_path, __file__, cut, if_exists, SYNC=errno.EINVAL, **MOUNTS[mount])
    assert ended.returncode == 0, ended.stderr


class Gone(Exception):
    pass


@pytest.mark.parametrize("if_exists", ["error", "overwrite", "append"])
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_store_that_goes_away_at_any_request(in_store, tmp_path, monkeypatch, if_exists):
    from fastrec._storage.client import Client

    monkeypatch.chdir(tmp_path)
    make_old_and_new(if_exists, in_store)
    old, new, seen = opened(in_store("old")), opened(in_store("new")), set()

    def call(client, method, *arguments):
        if method in ("commit_upload", "delete") and next(changes_left) <= 0:
            raise Gone
        return getattr(client, method)(*arguments)

    for number in itertools.count():
        copy("old", "cut")
        changes_left = itertools.count(number, -1)
        with monkeypatch.context() as patch:
            patch.setattr(Client, "call", call)
            try:
                write(in_store("cut"), if_exists)
                break
            except Gone:
                pass
        before = files_of("cut")
        found = opened(in_store("cut"), "/*.tfrecord" * (number % 2))
        assert found in (old, new) and files_of("cut") == before, number
        if found == old:
            assert files_of("old").items() <= before.items(), number
        seen.add((found == new, is_committed("cut")))
        assert write(in_store("cut"), if_exists) == {"train": 4, "val": 4}
        assert opened(in_store("cut")) == new, number
        assert len(files_of("cut")) == len(files_of("new")), number
        if if_exists != "overwrite":  # Each overwrite takes other names for its shards.
            assert files_of("cut") == files_of("new"), number
    assert seen == {(False, False), (True, True)}


@pytest.fixture(params=["disk", "store"])
def committed(request, in_store, tmp_path, monkeypatch):
    """The splits of a first call that failed after its commit, at its TFDS description."""
    monkeypatch.chdir(tmp_path)
    add_photos("b", 4)
    dst = "out" if request.param == "disk" else in_store("out")
    commit = fastrec._native.write.JointCommit

    class Obstructed:
        def __init__(self, *arguments):
            self.real = commit(*arguments)
            self.interrupted = self.real.interrupted

        def commit(self, *arguments):
            Path("out/features.json/x").mkdir(parents=True)
            self.real.commit(*arguments)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(fastrec._native.write, "JointCommit", Obstructed)
        write(dst, "error")
    shutil.rmtree("out/features.json")
    assert is_committed("out")
    return dst


def test_only_the_same_call_may_pass_for_the_interrupted_one(committed):
    before = opened(committed)
    add_photos("a", 2)
    with pytest.raises(FileExistsError, match="already holds a dataset"):
        write(committed, "error")
    assert opened(committed) == before and len(before) == 2
    assert write(committed, "overwrite") == {"train": 3, "val": 3}
    with pytest.raises(FileExistsError, match="already holds a dataset"):
        write(committed, "error")


@pytest.mark.filterwarnings("ignore:starting")
def test_an_old_decision_does_not_undo_a_later_write(committed):
    fastrec.write_dir(np.zeros((7, 2, 2), np.uint8), f"{committed}/val", if_exists="overwrite")
    assert is_committed("out")
    assert [len(records) for _, records in opened(committed).values()] == [2, 7]


if __name__ == "__main__":
    warnings.simplefilter("error", UserWarning)
    cut_on_disk(*sys.argv[1:])
