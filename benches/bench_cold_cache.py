"""Loading records that are not in the page cache."""

import os
import sys

import numpy as np
import pytest

import fastrec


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
