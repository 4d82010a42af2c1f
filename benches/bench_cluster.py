"""How a conversion scales over Dask workers."""

from contextlib import contextmanager
from functools import partial

from distributed import Client, LocalCluster

import convert_peers as peers
import fastrec
from measure import emptier

IMAGES, SHARDS = 4000, 16


@contextmanager
def cluster(workers):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=workers, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


def test_two_workers_against_one(race, images, tmp_path):
    paths, out = peers.list_images(images), tmp_path / "out"
    paths = paths * max(IMAGES // len(paths), 1)
    convert = partial(
        fastrec.write_dir, paths, out / "records", size=peers.SIDE, shards=SHARDS, progress=False
    )
    with cluster(1) as one, cluster(2) as two:
        race(
            "photographs to raw, two one-thread Dask workers",
            len(paths),
            partial(convert, executor=two),
            {"fastrec, one worker": partial(convert, executor=one)},
            before=emptier(out),
        )
