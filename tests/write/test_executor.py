"""Shards written by an executor are those of a local run."""

import multiprocessing
import pickle
import shutil
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import fastrec
from support.writing import Inline, names_in, snapshot

OPTIONS = {"size": 16, "shards": 5, "compression": "gzip", "extra": {"twice": lambda _: [1.5, 2]}}


@pytest.fixture
def local(photos, tmp_path):
    fastrec.write_dir(photos, tmp_path / "local" / "a", **OPTIONS)
    return snapshot(tmp_path / "local")


def processes():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, processes])
def test_a_pool_writes_the_same_bytes_from_any_working_directory(
    photos, out, local, pool, monkeypatch
):
    with pool() as executor:
        list(executor.map(abs, range(4)))
        monkeypatch.chdir(photos.parent)
        assert fastrec.write_dir("photos", "out/a", executor=executor, **OPTIONS).count == 24
    assert snapshot(out) == local


def test_tasks_are_small_and_safe_to_run_twice_at_once(photos, out, local):
    class Twice(Inline):
        def submit(self, function, *arguments):
            pickled = pickle.dumps((function, arguments))
            assert len(pickled) < 4000
            function, arguments = pickle.loads(pickled)
            with ThreadPoolExecutor() as pool:
                twin = pool.submit(function, *arguments)
                future = super().submit(function, *arguments)
            assert twin.result() == future.result()
            return future

    executor = Twice()
    fastrec.write_dir(photos, out / "a", executor=executor, **OPTIONS)
    assert len(executor.calls) == 5
    assert snapshot(out) == local


def test_a_task_that_comes_too_late_changes_nothing(photos, out, local):
    executor = Inline()
    fastrec.write_dir(photos, out / "a", executor=executor, **OPTIONS)
    function, arguments = executor.calls[0]
    with pytest.raises(FileNotFoundError, match="cannot see the staging folder"):
        function(*arguments)
    assert snapshot(out) == local and names_in(out) == ["a"]


def test_a_task_that_the_executor_cancels_is_an_error_and_the_rest_resume(photos, out, local):
    class ShutDown(Inline):
        def submit(self, *task):
            if len(self.calls) < 2:
                return super().submit(*task)
            future = Future()
            future.cancel()  # As `shutdown(cancel_futures=True)` does, which tells no waiter.
            return future

    with pytest.raises(fastrec.Error, match="executor cancelled"):
        fastrec.write_dir(photos, out / "a", executor=ShutDown(), **OPTIONS)
    assert fastrec.write_dir(photos, out / "a", **OPTIONS).resumed > 0
    assert snapshot(out) == local


def test_a_bad_image_in_a_worker_is_raised_or_reported_here(photos, out):
    bad = photos / "cat" / "bad.jpg"
    bad.write_bytes(b"\xff\xd8\xff nonsense")
    with processes() as executor:
        with pytest.raises(fastrec.ImageError) as raised:
            fastrec.write_dir(photos, out / "a", executor=executor, **OPTIONS)
        with pytest.warns(UserWarning, match="skipped"):
            report = fastrec.write_dir(
                photos, out / "a", executor=executor, on_error="skip", **OPTIONS
            )
    assert report.skipped == [(raised.value.path, raised.value.reason)]
    assert raised.value.path == str(bad)
    assert fastrec.verify(out / "a").count == 24


def test_a_worker_that_sees_no_images_is_an_error_even_when_skipping(photos, out):
    class Elsewhere(Inline):
        def submit(self, *task):
            if self.calls:
                shutil.rmtree(photos, ignore_errors=True)
            return super().submit(*task)

    with pytest.raises(FileNotFoundError, match="worker cannot see"):
        fastrec.write_dir(photos, out / "a", executor=Elsewhere(), on_error="skip", **OPTIONS)


@pytest.mark.parametrize("name", ["a", "a.tfrecord"])
def test_tasks_read_from_and_write_to_a_store(photos, tmp_path, out, name, in_store):
    fastrec.write_dir(in_store(photos), tmp_path / "local" / name, size=8)
    with ThreadPoolExecutor() as executor:
        fastrec.write_dir(in_store(photos), in_store(out / name), size=8, executor=executor)
    assert snapshot(out) == snapshot(tmp_path / "local")


def test_a_late_task_does_not_touch_a_later_dataset_in_a_store(photos, out, in_store):
    url, executor = in_store(out / "a"), Inline()
    fastrec.write_dir(photos, url, size=7)
    fastrec.write_dir(photos, url, size=8, shards=2, if_exists="overwrite", executor=executor)
    for size in (9, 10):  # The second overwrite takes the tasks' shard names again.
        fastrec.write_dir(photos, url, size=size, shards=2, if_exists="overwrite")
    before = snapshot(out)
    function, arguments = executor.calls[0]
    with pytest.raises(fastrec.Error, match="run has ended"):
        function(*arguments)
    assert snapshot(out) == before
