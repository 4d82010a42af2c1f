"""Epochs of JPEG crops from an S3 server on this machine that answers after 30 ms."""

import contextlib
import itertools
import json
import shutil
import statistics
import time
import urllib.request
from functools import partial
from typing import NamedTuple

import pytest

import fastrec
from corpus import distinct_jpegs
from measure import emptier
from store_contender import BATCH, contender
from support import bucket, s3

URL = "s3://bench/records"
#: The records are sorted by class.
COUNT, PER_CLASS = 4096, 32


def samples(images):
    for number, content in enumerate(distinct_jpegs(images, COUNT)):
        yield {"image": content, "label": number // PER_CLASS}


@pytest.fixture(scope="module")
def root(images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("buckets")
    with fastrec.Writer(folder / "bench" / "records", shard_size="64MB") as writer:
        writer.write_many(samples(images))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def options(root):
    with bucket.distant(root, delay=0.03) as port:
        yield s3.options_for(port)


def take_reads(options):
    with urllib.request.urlopen(options["endpoint"] + bucket.LOG) as reply:
        return [bucket.Read(*read) for read in json.load(reply) if ".tfrecord" in read[0]]


class Epoch(NamedTuple):
    #: The labels of each batch.
    batches: list
    #: Processor time for each image, without the server's.
    microseconds: float


def one_epoch(*ranks):
    """Each rank is a contender and its arguments."""
    before = sum(rank.processor_seconds() for rank, _ in ranks)
    for rank, arguments in ranks:
        rank.start_epoch(**arguments)
    batches = [labels for rank, _ in ranks for labels in rank.labels()]
    assert sum(map(len, batches)) == COUNT
    seconds = sum(rank.processor_seconds() for rank, _ in ranks) - before
    return Epoch(batches, 1e6 * seconds / COUNT)


def race_epochs(race, figure, work, epochs, **options):
    """Reports processor time too, which a busy machine disturbs less."""
    times = {name: [] for name in epochs}
    peers = {it: lambda it=it: times[it].append(epochs[it]().microseconds) for it in epochs}
    race(f"JPEG crops from S3, {work}", COUNT, peers.pop("fastrec"), peers, **options)
    for name, (_, *timed) in times.items():
        figure(f"processor time, {work}: {name}", f"{statistics.median(timed):,.0f} µs an image")


def cached_in(cache, options):
    return {"url": URL, "opening": {"storage_options": options, "cache": cache}}


@pytest.fixture(scope="module")
def contenders(root, options, images):
    """By name, a function that makes an epoch: with a new loader if it is given a cache folder."""
    from streaming_peers import PEERS, environment_for

    def epoch(process, arguments, cache=None):
        return one_epoch((process, {} if cache is None else arguments(cache)))

    ours = partial(cached_in, options=options)

    def theirs(folder, cache):
        return {"url": f"s3://bench/{folder}", "cache": cache, "batch_size": BATCH}

    with contextlib.ExitStack() as stack:
        epochs = {"fastrec": partial(epoch, stack.enter_context(contender("fastrec")), ours)}
        for name, peer in PEERS.items():
            peer.write(samples(images), root / "bench" / peer.folder)
            process = stack.enter_context(contender(name, environment_for(options)))
            epochs[name] = partial(epoch, process, partial(theirs, peer.folder))
        yield epochs


def test_cold_epoch(race, figure, contenders, options, rounds, tmp_path):
    # Streaming refuses a folder that an earlier dataset of the process has had.
    folders = (tmp_path / "caches" / str(number) for number in itertools.count())
    epochs = {name: lambda epoch=epoch: epoch(next(folders)) for name, epoch in contenders.items()}
    empty = emptier(tmp_path / "caches")
    with contextlib.ExitStack() as stack:
        # A process keeps the seek points that it has learnt, so each first epoch needs a new one.
        new = [stack.enter_context(contender("fastrec")) for _ in range(1 + rounds)]
        epochs["fastrec"] = lambda: one_epoch((new.pop(), cached_in(next(folders), options)))
        race_epochs(race, figure, "opening and the first epoch", epochs, before=empty)


def test_warm_epoch_and_mixing(race, figure, contenders, root, tmp_path):
    epochs = {name: epoch(tmp_path / name) for name, epoch in contenders.items()}
    race_epochs(race, figure, "a later epoch", contenders)
    local = {"url": root / "bench" / "records", "opening": {}}
    with contender("fastrec") as ours:
        for share in (2, 4):
            arguments = {**local, "window": bucket.size_of(local["url"]) // share}
            epochs[f"BlockShuffled, a window of 1/{share}"] = one_epoch((ours, arguments))
    for name, (batches, _) in epochs.items():
        classes = statistics.mean(len(set(labels)) for labels in batches)
        figure(f"classes in a batch of {BATCH}, of {COUNT // PER_CLASS}: {name}", f"{classes:.0f}")


def test_two_ranks(figure, options, root, tmp_path, rounds):
    local, cache = root / "bench" / "records", tmp_path / "blocks"
    size, plain = bucket.size_of(local, "*.tfrecord"), {"storage_options": options}
    whole = {**plain, "cache": cache}
    quarter = {**whole, "cache_limit": size // 4}
    runs = {
        "a local copy": (local, {}, None),
        "no cache": (URL, plain, None),
        "a cache": (URL, whole, None),
        "a quarter cached": (URL, quarter, None),
        "BlockShuffled, no cache": (URL, plain, size // 4),
        "BlockShuffled, a quarter cached": (URL, quarter, size // 4),
    }
    results = {}
    for _, (name, (url, opening, window)) in itertools.product(range(rounds), runs.items()):
        with contender("fastrec") as first, contender("fastrec") as second:
            emptier(cache)()
            take_reads(options)
            new = {"url": url, "opening": opening, "window": window, "num_workers": 1}
            ranks = [{**new, "rank": rank, "world_size": 2} for rank in range(2)]
            for number, arguments in enumerate([ranks, [{}, {}]], 1):
                start = time.perf_counter()
                epoch = one_epoch(*zip((first, second), arguments, strict=True))
                rate, reads = COUNT / (time.perf_counter() - start), take_reads(options)
                result = (rate, epoch.microseconds, len(reads), bucket.bytes_in(reads) / size)
                results.setdefault(f"two ranks, {name}, epoch {number}", []).append(result)
    for name, measured in results.items():
        rate, microseconds, requests, share = map(statistics.median, zip(*measured, strict=True))
        speed = f"{rate:,.0f} images/s, {microseconds:,.0f} µs"
        figure(name, f"{speed}, {requests:,.0f} requests, {share:.2f} of the data")
