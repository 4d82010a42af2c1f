"""The cache of blocks, by what the server sends and by comparison with the local files."""

import itertools
import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastrec
from support import s3
from support.bucket import COUNT, URL, bytes_in, numbered, numbers_in, size_of, write_numbered
from support.writing import make_photos, wait_until

SHARDS = ".tfrecord"


@pytest.fixture
def opened(server, cache):
    def open_records(url=URL, **options):
        return fastrec.Records(url, storage_options=server.options, **{"cache": cache, **options})

    return open_records


@pytest.fixture
def data_size(root):
    return size_of(root / "data" / "records", "*.tfrecord")


def epoch(records, **options):
    return numbers_in(fastrec.Loader(records, 32, shuffle=True, **options))


def blocks_in(cache):
    return sorted(
        path for path in cache.rglob("*-*") if path.is_file() and path.stat().st_size > 1e6
    )


def test_two_ranks_download_once_and_get_the_batches_and_states_of_a_local_copy(
    root, server, opened, data_size
):
    def run(records, rank):
        loader = fastrec.Loader(records, 16, shuffle=True, seed=3, rank=rank, world_size=2)
        return [(batch, loader.state_dict()) for batch in loader]

    server.delay = 0.01
    with ThreadPoolExecutor(2) as ranks:
        theirs = list(ranks.map(lambda rank: run(opened(), rank), range(2)))
    assert theirs == [run(fastrec.Records(root / "data/records"), rank) for rank in range(2)]
    reads = server.take_reads(SHARDS)
    assert (bytes_in(reads), len(reads) < COUNT / 20) == (data_size, True)
    assert sorted(epoch(opened())) == list(range(COUNT))
    assert server.take_reads() == []


@pytest.mark.parametrize("fault", [503, "cut", "flip"])
@pytest.mark.parametrize("is_cached", [True, False])
def test_batches_are_right_after_a_bad_reply(root, server, opened, cache, fault, is_cached):
    records = opened(cache=cache if is_cached else None)
    faults = iter([fault, None, fault])
    server.fault = lambda read: next(faults, None)
    assert epoch(records) == epoch(fastrec.Records(root / "data/records"))


def test_a_rank_that_is_killed_during_a_download_holds_nobody_up(root, server, opened, cache):
    program = f"""
import fastrec, json
records = fastrec.Records({URL!r}, storage_options={server.options!r}, cache={str(cache)!r})
loader = fastrec.Loader(records, 32, num_workers=0)
for batch in loader:
    print(json.dumps(loader.state_dict()), flush=True)
"""
    is_stalled, is_killed = threading.Event(), threading.Event()

    def stall(read):
        if read.start > 0 and not is_stalled.is_set():
            is_stalled.set()
            is_killed.wait(60)

    server.fault = stall
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as rank:
        with ThreadPoolExecutor(1) as other:
            assert is_stalled.wait(60)
            server.take_reads()
            waiting = other.submit(opened().__getitem__, 200)
            rank.kill()
            assert waiting.result() == numbered(200)
        is_killed.set()
        state = json.loads(rank.stdout.readlines()[-1])
    # The waiting reader took the download over, and did not give up on the cache.
    assert [read.length for read in server.take_reads(SHARDS)] == [4 << 20]
    loader = fastrec.Loader(opened(), 32)
    loader.load_state_dict(state)
    assert state["position"] > 0 and numbers_in(loader) == list(range(state["position"], COUNT))
    assert list(cache.rglob("*.claim")) == []


def test_a_full_cache_keeps_its_limit_and_asks_for_no_more_than_no_cache(server, opened, cache):
    order = epoch(opened(cache=None))
    plain = server.take_reads(SHARDS)
    with ThreadPoolExecutor(2) as ranks:
        assert list(ranks.map(lambda _: epoch(opened(cache_limit="9MB")), range(2))) == [order] * 2
    held = blocks_in(cache)
    assert 4e6 < size_of(cache) <= 9e6
    server.take_reads()
    assert epoch(opened(cache_limit="9MB")) == order
    reads = server.take_reads(SHARDS)
    assert len(reads) < len(plain) and bytes_in(reads) < 0.8 * bytes_in(plain)
    assert blocks_in(cache) == held


def test_a_short_block_is_kept_right_after_a_long_one_was_refused(server, opened):
    records = opened(cache_limit="3MB")
    assert numbers_in([[records[0], records[COUNT - 1]]]) == [0, COUNT - 1]
    server.take_reads()
    assert numbers_in([[records[COUNT - 2]]]) == [COUNT - 2] and not server.take_reads(SHARDS)


def test_a_new_dataset_displaces_an_old_one_which_does_not_fight_back(root, server, opened, cache):
    write_numbered(root / "data" / "other", 320)
    old = opened(cache_limit="22MB")
    epoch(old)
    new = opened("s3://data/other", cache_limit="22MB")
    for records in (new, old):
        epoch(records)
    server.take_reads()
    epoch(new)
    assert server.take_reads() == [] and size_of(cache) <= 22e6
    opened(cache_limit="5MB")
    assert size_of(cache) <= 5e6


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("damage", ["changed", "cut", "swapped"])
def test_a_damaged_block_is_downloaded_again(server, opened, cache, damage, check):
    order = epoch(opened())
    first, second, *_ = (it for it in blocks_in(cache) if it.stat().st_size > 4 << 20)
    content = bytearray((second if damage == "swapped" else first).read_bytes())
    content[1_000_000] ^= damage == "changed"
    first.write_bytes(content[: 2_000_000 if damage == "cut" else None])
    server.take_reads()
    assert epoch(opened(check=check)) == order
    assert {read.length for read in server.take_reads()} == {4 << 20}


def test_a_block_that_arrived_damaged_is_not_kept(server, opened):
    records, faults = opened(), iter(["flip"])
    server.fault = lambda read: next(faults, None)
    assert [records[number] for number in range(100)] == list(map(numbered, range(100)))
    assert [read.length for read in server.take_reads(SHARDS)] == [4 << 20] * 2


def test_damage_in_the_store_is_still_reported(root, opened):
    write_numbered(root / "data" / "damaged", 10)
    (shard,) = (root / "data" / "damaged").glob("*.tfrecord")
    shard.write_bytes(shard.read_bytes().replace(b"\5\5\5", b"\5\0\5", 1))
    loader = fastrec.Loader(opened("s3://data/damaged"), 4, on_error="skip")
    with pytest.warns(UserWarning, match="record 5"):
        assert numbers_in(loader) == [0, 1, 2, 3, 4, 6, 7, 8, 9]


def test_an_object_replaced_with_its_size_and_date_is_not_served_stale(root, opened, tmp_path):
    target = root / "data" / "replaced.tfrecord"
    for salt in (0, 1):
        write_numbered(tmp_path / f"{salt}.tfrecord", 5, salt=salt, shard_size=None)
        os.utime(tmp_path / f"{salt}.tfrecord", (1e9, 1e9))
        os.replace(tmp_path / f"{salt}.tfrecord", target)
        records = opened("s3://data/replaced.tfrecord", check=False)
        assert list(records) == [numbered(number, salt=salt) for number in range(5)]


def test_the_folder_may_be_deleted_while_it_is_in_use(server, opened, cache):
    records, expected = opened(), epoch(opened(cache=None))
    server.fault = lambda read: shutil.rmtree(cache, ignore_errors=True) if read.start else None
    assert epoch(records) == expected
    server.fault = lambda read: None
    wait_until(lambda: epoch(records) == expected and len(blocks_in(cache)) == 6)


@pytest.mark.linux
def test_a_folder_that_cannot_be_made_only_slows_reading(opened):
    with pytest.warns(UserWarning, match="nothing can be added to the cache"):
        records = opened(cache="/proc/no-folder")
    assert records[[3, 500]] == [numbered(3), numbered(500)]


@pytest.mark.linux
def test_a_disk_that_takes_no_more_only_slows_reading(server, opened, cache):
    import resource

    records, before = opened(), resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(read):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, before[1]))

    server.fault = fill_the_disk
    try:
        assert [records[number] for number in (0, 1, 2)] == list(map(numbered, range(3)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [read.length > 1e6 for read in server.take_reads(SHARDS)] == [True, False, False]
    assert blocks_in(cache) == []


@pytest.mark.posix
def test_its_files_are_private_and_hold_no_credentials(opened, cache):
    opened()[0]
    for path in [cache, *cache.rglob("*")]:
        assert path.stat().st_mode & 0o077 == 0
        content = os.fsencode(path) + (path.read_bytes() if path.is_file() else b"")
        assert s3.SECRET.encode() not in content and s3.KEY_ID.encode() not in content


@pytest.mark.posix
@pytest.mark.forks_beside_threads
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_share_it(server, opened, data_size):
    records, fork = opened(), multiprocessing.get_context("fork")
    records[0]
    work = lambda: sys.exit(sorted(epoch(records)) != list(range(COUNT)))  # noqa: E731
    workers = [fork.Process(target=work, daemon=True) for _ in range(2)]
    for worker in workers:
        worker.start()
    assert [worker.join(60) or worker.exitcode for worker in workers] == [0, 0]
    assert bytes_in(server.take_reads(SHARDS)) == data_size


@pytest.mark.parametrize("is_cached", [True, False])
def test_ranks_index_other_peoples_files_once(root, server, opened, cache, data_size, is_cached):
    folder = root / "data" / f"foreign-{is_cached}"
    shutil.copytree(root / "data" / "records", folder, ignore=shutil.ignore_patterns("_fastrec"))
    server.delay = 0.02
    options = {"url": f"s3://data/{folder.name}", "cache": cache if is_cached else None}
    with ThreadPoolExecutor(2) as ranks:
        first, second = ranks.map(lambda _: opened(**options), range(2))
    assert len(first) == len(second) == COUNT
    assert data_size <= bytes_in(server.take_reads()) < 1.02 * data_size
    assert second[7] == numbered(7)
    assert len(server.take_reads()) == (not is_cached)


@pytest.mark.parametrize("name", ["photos", "photos.tar"])
def test_open_dir_downloads_its_images_once_for_all_its_copies(root, server, cache, name):
    if not (photos := root / "data" / "photos").exists():
        with tarfile.open(root / "data" / "photos.tar", "w") as archive:
            archive.add(make_photos(photos, 12), ".")
    dataset = fastrec.open_dir(f"s3://data/{name}", storage_options=server.options, cache=cache)
    for copy in (dataset, pickle.loads(pickle.dumps(dataset))):
        server.take_reads()
        for ours, local in itertools.zip_longest(copy, fastrec.open_dir(photos)):
            assert np.array_equal(ours["image"], local["image"])
    assert server.take_reads() == []


def test_dataset_takes_it_and_local_files_leave_it_alone(root, server, cache, tmp_path):
    with fastrec.Writer(root / "data" / "examples") as writer:
        writer.write_many({"n": number} for number in range(3))
    assert len(fastrec.Dataset(root / "data" / "examples", cache=cache)[:]["n"]) == 3
    assert not cache.exists()
    for _ in range(2):
        server.take_reads()
        dataset = fastrec.Dataset("s3://data/examples", storage_options=server.options, cache=cache)
        assert np.ravel(pickle.loads(pickle.dumps(dataset))[:]["n"]).tolist() == [0, 1, 2]
    assert server.take_reads() == []


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"cache": True}, TypeError, "path of a folder"),
        ({"cache": ""}, ValueError, "folder on this machine"),
        ({"cache": "s3://data/cache"}, ValueError, "folder on this machine"),
        ({"cache": __file__}, NotADirectoryError, "a file is in its way"),
        ({"cache": None, "cache_limit": "1GB"}, ValueError, "needs cache"),
        ({"cache_limit": "lots"}, ValueError, "cache_limit must be a size"),
        ({"cache_limit": 0}, ValueError, "at least 1"),
    ],
)
def test_bad_arguments(opened, options, error, message):
    with pytest.raises(error, match=message):
        opened(**options)
