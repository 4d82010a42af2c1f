"""Epochs of JPEG crops from an S3 server on this machine that answers after 30 ms."""

import itertools
import json
import shutil
import statistics
import urllib.request
from functools import partial

import pytest

import fastrec
from store_ranks import BATCH, crop_loader, ranks_of
from support import bucket, s3

URL = "s3://bench/records"
#: The records are sorted by class.
COUNT, PER_CLASS = 6144, 32


def samples(images):
    paths = sorted(path for path in images.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    for number, path in enumerate(itertools.islice(itertools.cycle(paths), COUNT)):
        yield {"image": path.read_bytes(), "label": number // PER_CLASS}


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


def one_epoch(loader):
    assert sum(len(labels) for _, labels in loader) == COUNT


def classes_in_a_batch(loader):
    return f"{statistics.mean(len(set(labels.tolist())) for _, labels in loader):.0f}"


@pytest.fixture(scope="module")
def peers(root, options, images):
    """By name, a function of a cache folder that makes the peer's loader."""
    import streaming_peers

    with pytest.MonkeyPatch.context() as patch:
        for name, value in streaming_peers.environment_for(options).items():
            patch.setenv(name, value)
        makers = {}
        for name, (folder, write, loader) in streaming_peers.PEERS.items():
            write(samples(images), root / "bench" / folder)
            makers[name] = partial(loader, f"s3://bench/{folder}", batch_size=BATCH)
        yield makers


def ours(options, cache):
    return crop_loader(URL, {"storage_options": options, "cache": cache})


def test_cold_epoch(race, peers, options, tmp_path):
    # Streaming refuses a folder that an earlier dataset of the process has had.
    folders = (tmp_path / "caches" / str(number) for number in itertools.count())

    def cold(make):
        return lambda: one_epoch(make(next(folders)))

    race(
        "JPEG crops from S3, opening and the first epoch",
        COUNT,
        cold(partial(ours, options)),
        {name: cold(make) for name, make in peers.items()},
        before=partial(shutil.rmtree, tmp_path / "caches", ignore_errors=True),
    )


def test_warm_epoch_and_mixing(race, figure, peers, options, root, tmp_path):
    loaders = {name: make(tmp_path / name) for name, make in peers.items()}
    race(
        "JPEG crops from S3, a later epoch",
        COUNT,
        partial(one_epoch, ours(options, tmp_path / "ours")),
        {name: partial(one_epoch, loader) for name, loader in loaders.items()},
    )
    local, size = root / "bench" / "records", bucket.size_of(root / "bench" / "records")
    loaders["shuffle=True"] = crop_loader(local, {})
    for share in (2, 4):
        loaders[f"BlockShuffled, window of 1/{share}"] = crop_loader(local, {}, size // share)
    for name, loader in loaders.items():
        what = f"classes in a batch of {BATCH}, of {COUNT // PER_CLASS}: {name}"
        figure(what, classes_in_a_batch(loader))


def test_two_ranks(figure, options, root, tmp_path, request):
    local, cache = root / "bench" / "records", tmp_path / "blocks"
    size, plain = bucket.size_of(local, "*.tfrecord"), {"storage_options": options}
    whole = {**plain, "cache": str(cache)}
    quarter = {**whole, "cache_limit": size // 4}
    runs = {
        "a local copy": (str(local), {}),
        "no cache": (URL, plain),
        "a cache": (URL, whole),
        "a quarter cached": (URL, quarter),
        "BlockShuffled, no cache": (URL, plain, size // 4),
        "BlockShuffled, a quarter cached": (URL, quarter, size // 4),
    }
    results = {}
    for _, (name, run) in itertools.product(range(request.config.option.rounds), runs.items()):
        shutil.rmtree(cache, ignore_errors=True)
        take_reads(options)
        with ranks_of(*run) as epoch:
            for number in (1, 2):
                rate, reads = epoch(), take_reads(options)
                result = (rate, len(reads), bucket.bytes_in(reads) / size)
                results.setdefault(f"two ranks, {name}, epoch {number}", []).append(result)
    for name, rounds in results.items():
        rate, requests, share = map(statistics.median, zip(*rounds, strict=True))
        figure(name, f"{rate:,.0f} images/s, {requests:,.0f} requests, {share:.2f} of the data")
