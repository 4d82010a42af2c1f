"""Threads share fastrec's objects, also on a Python that has no GIL."""

import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastrec
from fastrec import transforms as T
from support.writing import make_photos, snapshot


def at_once(function, count=4):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, range(count)))


@pytest.fixture
def ds(tmp_path):
    fastrec.write_dir(make_photos(tmp_path / "photos", 96), tmp_path / "records", size=24)
    return fastrec.Dataset(tmp_path / "records")


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
def test_the_gil_stays_off(ds):
    assert sum(len(batch["label"]) for batch in fastrec.Loader(ds, 8)) == 96
    assert not sys._is_gil_enabled()


def test_conversions_side_by_side_give_the_bytes_of_one_alone(ds, tmp_path):
    at_once(lambda n: fastrec.write_dir(tmp_path / "photos", tmp_path / f"{n}", size=24))
    assert all(snapshot(tmp_path / f"{n}") == snapshot(tmp_path / "records") for n in range(4))


def test_the_first_reads_of_a_dataset_may_come_at_once(ds, tmp_path):
    expected = ds[:]
    for _ in range(20):
        fresh = fastrec.Dataset(tmp_path / "records")

        def read(n, fresh=fresh):
            assert fresh.find(path=expected["path"][n]).tolist() == [n]
            assert (fresh.labels == expected["label"]).all()
            assert (fresh[n::4]["image"] == expected["image"][n::4]).all()

        at_once(read)


@pytest.mark.parametrize("is_mapped", [False, True])
def test_threads_that_share_an_iterator_get_each_batch_once(ds, is_mapped):
    view = ds.with_index().map(dict, parallel=True) if is_mapped else ds.with_index()
    loader = fastrec.Loader(view, 2, shuffle=True, transform=[T.RandomCrop(16), T.RandAugment()])

    def by_index(batches):
        return sorted((it["index"].tolist(), it["image"].tobytes()) for it in batches)

    for epoch in range(10):
        loader.set_epoch(epoch)
        alone = list(loader)
        loader.set_epoch(epoch)
        shared = iter(loader)
        parts = at_once(lambda _, shared=shared: list(shared))
        assert by_index(batch for part in parts for batch in part) == by_index(alone)


def test_a_shared_writer_and_a_shared_log_lose_nothing(tmp_path):
    log = fastrec.summary.create_file_writer(tmp_path / "logs")
    with fastrec.Writer(tmp_path / "numbers") as writer:

        def write(first):
            for number in range(first, 2000, 4):
                writer.write({"number": number})
                log.scalar("number", number, step=number)

        at_once(write)
    log.close()
    written = fastrec.Dataset(tmp_path / "numbers").columns("number")["number"]
    logged = fastrec.summary.read(tmp_path / "logs")["."].scalars["number"].step
    assert (np.sort(written) == np.arange(2000)).all() and (
        np.sort(logged) == np.arange(2000)
    ).all()
