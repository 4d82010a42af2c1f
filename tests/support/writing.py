"""Folders to convert, conversions to interrupt, and ways to compare what they leave."""

import json
import os
import struct
import subprocess
import sys
import time
from concurrent.futures import Executor, Future
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastrec

_PROGRAM = """
import fastrec, json, sys
src, dst, options = json.loads(sys.argv[1])
write_dir = fastrec.write_dir
print("ready", flush=True)
write_dir(src, dst, **options)
"""


@pytest.fixture
def in_store(tmp_path, monkeypatch):
    """Gives the URL of an object store's view of a path under `tmp_path`, in this process."""
    from obstore.store import LocalStore

    class Bucket(LocalStore):
        """A bucket just lacks a folder or a name with `*`, for which Windows has other errors."""

        def head(self, path):
            if not os.path.isfile(tmp_path / path):
                raise FileNotFoundError(path)
            return super().head(path)

        def list(self, prefix, **options):
            return super().list(prefix, **options) if os.path.isdir(tmp_path / prefix) else iter(())

    monkeypatch.setattr("fastrec._storage.client._memory", lambda: Bucket(tmp_path))
    return lambda path: f"memory:///{Path(path).absolute().relative_to(tmp_path).as_posix()}"


@pytest.fixture(params=["disk", "store"])
def place(request):
    """Names a path under `tmp_path` as it is, and then as an object store has it."""
    return str if request.param == "disk" else request.getfixturevalue("in_store")


def add_images(folder, names, seed=0, side=40):
    """Save a different picture under each name, in the format that its extension asks for."""
    rng = np.random.default_rng(seed)
    for name in names:
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(rng.integers(0, 256, (6, 6, 3), np.uint8))
        coarse.resize(tuple(rng.integers(side, 2 * side, 2)), Image.BICUBIC).save(path)
    return folder


def make_photos(folder, count=24, **options):
    """`count` JPEGs and PNGs, in the class folders cat and dog."""
    names = (
        f"{('cat', 'dog')[n % 2]}/{n:03}.{'png' if n % 5 == 0 else 'jpg'}" for n in range(count)
    )
    return add_images(folder, names, **options)


def snapshot(folder):
    """The content of every file under `folder`, by relative name."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def stored(shards, key="path"):
    """One feature of each record of uncompressed shards, read without any index."""
    values = []
    for shard in shards:
        content, at = Path(shard).read_bytes(), 0
        while at < len(content):
            (length,) = struct.unpack_from("<Q", content, at)
            value = fastrec.decode_example(content[at + 12 : at + 12 + length])[key][0]
            values.append(
                value.decode(errors="surrogateescape") if isinstance(value, bytes) else value
            )
            at += length + 16
    return values


def start_writing(src, dst, **options):
    """A process that is about to call `write_dir`."""
    arguments = json.dumps([src, dst, options], default=str)
    process = subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    return process


def staged(parent, pattern):
    """The files that match `pattern` in the stages under `parent`."""
    try:
        return list(Path(parent).glob(f".fastrec-*/work-*/{pattern}"))
    except FileNotFoundError:
        return []


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.001)


class Interrupted(Exception):
    pass


class Inline(Executor):
    """Runs each task as it is submitted, and fails all those after the first `limit`."""

    def __init__(self, limit=None):
        self.limit, self.calls = limit, []

    def submit(self, function, *arguments):
        if len(self.calls) == self.limit:
            raise Interrupted
        self.calls.append((function, arguments))
        future = Future()
        future.set_result(function(*arguments))
        return future
