"""Shuffled batches from an object store that is 20 ms away."""

import itertools

import numpy as np

import fastrec
from fastrec.features import Raw
from support import s3

URL = "s3://bench/records"
# Far more records than are read, so that few reads are neighbours and merge.
RECORDS, BATCHES, BATCH_SIZE = 50_000, 20, 32
FEATURES = {"x": Raw("uint8", (4096,))}


def test_shuffled_loader(race):
    with s3.moto_server() as server, s3.distant_store(server, delay=0.02) as proxy:
        s3.boto_client(server).create_bucket(Bucket="bench")
        direct, distant = s3.options_for(server), s3.options_for(proxy)
        with fastrec.Writer(URL, shard_size="32MB", storage_options=direct) as writer:
            writer.write_many(itertools.repeat({"x": bytes(4096)}, RECORDS))
        dataset = fastrec.Dataset(URL, FEATURES, storage_options=distant)
        order = np.random.default_rng(0).permutation(RECORDS)[: BATCHES * BATCH_SIZE]
        loader = fastrec.Loader(dataset.subset(order), BATCH_SIZE, shuffle=True)
        race(
            "shuffled 4 KB records from S3 at 20 ms",
            len(order),
            lambda: list(loader),
            {"one request at a time": lambda: [dataset[index] for index in order]},
        )
