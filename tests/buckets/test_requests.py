"""How a pass keeps many requests in flight."""

import contextlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fastrec
from support.bucket import URL, numbered, numbers_in, write_numbered
from support.writing import wait_until


def own_threads():
    """All but those of obstore's runtime, and of the server in this process."""
    names = []
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(OSError):
            names.append(Path(f"/proc/self/task/{thread}/comm").read_text())
    return sum(not name.startswith("tokio") for name in names) - threading.active_count()


@pytest.mark.linux
@pytest.mark.parametrize("batch_size", [1, 64])
def test_a_few_threads_keep_many_requests_in_flight(root, server, batch_size):
    write_numbered(root / "data" / f"{batch_size}", 300, shard_size=1)
    records = fastrec.Records(f"s3://data/{batch_size}", storage_options=server.options)
    before, is_counted = own_threads(), threading.Event()
    server.take_reads()
    server.fault = lambda read: None if is_counted.wait(60) else 500
    with ThreadPoolExecutor(1) as caller:
        loader = fastrec.Loader(records, batch_size, shuffle=True, num_workers=1)
        numbers = caller.submit(numbers_in, loader)
        try:
            wait_until(lambda: len(server.reads) >= 100)
            assert own_threads() - before <= 16
        finally:
            is_counted.set()
    assert sorted(numbers.result()) == list(range(300))


def test_a_samplers_error_comes_after_its_batches_although_they_are_fetched_ahead(server):
    def sampler():
        yield from range(9)
        raise KeyError

    records = fastrec.Records(URL, storage_options=server.options)
    batches = iter(fastrec.Loader(records, 2, sampler=sampler()))
    assert [next(batches) for _ in range(3)][2] == [numbered(4), numbered(5)]
    with pytest.raises(KeyError):
        list(batches)


def test_a_missing_shard_fails_only_its_own_batches(root, server):
    write_numbered(root / "data" / "gone", 12, shard_size="128kB")
    records = fastrec.Records("s3://data/gone", storage_options=server.options)
    os.remove(root / records.files[1].removeprefix("s3://"))
    batches = iter(fastrec.Loader(records, 4))
    assert numbers_in([next(batches)]) == [0, 1, 2, 3]
    with pytest.raises(FileNotFoundError, match="00001"):
        next(batches)
    assert numbers_in(batches) == [8, 9, 10, 11]
