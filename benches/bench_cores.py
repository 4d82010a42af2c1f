"""What stands between fastrec and a machine with many cores, or a cold cache."""

import json
import os
import statistics
import sys
import time

import numpy as np
import pytest

import convert_peers as peers
import fastrec
from fastrec._native import events
from measure import emptier


def serial_share(paths, dst, side):
    """The share of a conversion's work that no second thread can take, from its trace.

    That is all the time before the first image and after the last, and the appends, which are the
    `store` spans of the thread that converts. With one such thread, no span waits for a core.
    """
    events.start_trace()
    start = time.perf_counter()
    fastrec.write_dir(paths, dst, size=side, threads=1, progress=False)
    total = 1e6 * (time.perf_counter() - start)
    spans = [
        it for it in json.loads(events.stop_trace().chrome_trace())["traceEvents"] if "dur" in it
    ]
    parallel = sum(span["dur"] for span in spans if span["name"].endswith(("read", "convert")))
    return 1 - parallel / total


@pytest.mark.parametrize("side", [227, 512])
def test_serial_share(figure, images, tmp_path, side):
    paths, empty = peers.list_images(images), emptier(tmp_path / "out")
    paths *= -(-(2000 if side == 227 else 750) // len(paths))
    shares = []
    for _ in range(3):
        empty()
        shares.append(serial_share(paths, tmp_path / "out" / "records", side))
    share = statistics.median(shares)
    gains = " and ".join(f"{1 / (share + (1 - share) / cores):.0f}x" for cores in (16, 64))
    figure(
        f"serial share, {len(paths):,} photographs to {side}x{side} raw",
        f"{share:.1%}, which predicts {gains} on 16 and 64 cores",
    )


@pytest.mark.skipif(sys.platform != "linux", reason="empties the page cache")
@pytest.mark.parametrize("size", [3 << 10, 150 << 10], ids=["small", "large"])
def test_a_cold_cache(race, tmp_path, size):
    count, rng = (300 << 20) // size, np.random.default_rng(0)
    with fastrec.Writer(tmp_path / "records", shard_size="64MB") as writer:
        content = rng.bytes(size)
        writer.write_many({"content": content} for _ in range(count))
    ds = fastrec.Dataset(tmp_path / "records")
    # Only a part is read, as of a dataset that is far larger than the memory.
    part = ds.subset(rng.permutation(count)[: min(count // 2, 8000)])

    def forget():
        for path in ds.files:
            with open(path, "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def epoch(workers):
        return lambda: sum(1 for _ in fastrec.Loader(part, 64, num_workers=workers))

    others = {f"fastrec, {workers} workers": epoch(workers) for workers in (4, 16, 64)}
    work = f"load {size >> 10} KB records from a cold cache"
    race(work, len(part), epoch(None), others, before=forget)
