"""`map(parallel=True)` and `map(with_rng=True)` in a loader."""

import itertools
import os
import threading
import time

import numpy as np
import pytest

import fastrec
from fastrec import Loader
from fastrec.transforms import RandomHorizontalFlip, RandomResizedCrop
from support.loading import flat, ids, photo_folder


def draw(sample, rng):
    return {**sample, "draws": (*sample.get("draws", ()), rng.random())}


def map_threads():
    return [it for it in threading.enumerate() if it.name.startswith("fastrec-map")]


def test_batches_equal_those_of_the_callers_thread(tmp_path, in_store):
    photo_folder(tmp_path / "photos", 20, "jpg")
    fastrec.write_dir(tmp_path / "photos", tmp_path / "out", extra={"tags": lambda _: [1]})

    def batches(path, parallel, **options):
        ds = fastrec.Dataset(path).with_index().map(draw, parallel=parallel, with_rng=True)
        transform = [RandomResizedCrop(16), RandomHorizontalFlip()]
        return list(Loader(ds, 11, True, transform=transform, **options))

    expected = batches(tmp_path / "out", False)
    assert isinstance(expected[0]["tags"], list)
    for workers in (0, 1, 3, None):
        np.testing.assert_equal(batches(tmp_path / "out", True, num_workers=workers), expected)
    np.testing.assert_equal(batches(in_store(tmp_path / "out"), True), expected)


def test_samples_are_mapped_at_once_and_ahead_of_the_caller(numbers):
    together, last_is_mapped = threading.Barrier(3), threading.Event()

    def meet(sample):
        together.wait(30)
        if sample["id"] == 5:
            last_is_mapped.set()
        return sample

    batches = iter(Loader(numbers(6).map(meet, parallel=True), 3, num_workers=3))
    assert ids([next(batches)]) == [[0, 1, 2]]
    assert last_is_mapped.wait(30)


def test_only_parallel_functions_leave_the_callers_thread(numbers):
    caller = threading.current_thread()

    def note(seen):
        return (*seen, threading.current_thread() is caller)

    ds = numbers(5).map(lambda _: (), parallel=True)
    for parallel in (True, False, True, False):
        ds = ds.map(note, parallel=parallel)
    seen = list(Loader(ds, 2, collate_fn=lambda samples: set(map(note, samples))))
    assert seen == [{(False, True, False, True, True)}] * 3
    assert list(Loader(ds, None)) == [(False, True, False, True)] * 5
    assert ds[0] == (True,) * 4


@pytest.mark.parametrize(("raised", "seen"), [(KeyError, KeyError), (StopIteration, RuntimeError)])
def test_an_error_names_its_record_and_comes_at_its_batch(numbers, raised, seen):
    def fail(sample):
        if sample["id"] in (6, 7):
            raise raised
        return sample

    batches = iter(Loader(numbers(12).map(fail, parallel=True), 4, num_workers=4))
    assert ids([next(batches)]) == [[0, 1, 2, 3]]
    with pytest.raises(seen, match="record 6"):
        next(batches)
    assert ids(batches) == [[8, 9, 10, 11]]


def test_a_generator_depends_on_seed_epoch_and_position_alone(numbers):
    ds = numbers(1).subset([0] * 12).map(draw, parallel=True, with_rng=True)
    ds = ds.map(draw, with_rng=True)

    def draws(batches):
        return flat(np.transpose(batch["draws"]).tolist() for batch in batches)

    loader = Loader(ds, 12)
    first, second, reseeded = draws(loader), draws(loader), draws(Loader(ds, 12, seed=1))
    assert len(set(flat(first + second + reseeded))) == 72
    assert draws(Loader(ds, 5, num_workers=0)) == first
    assert draws(Loader(ds, 6, rank=1, world_size=2)) == first[6:]
    stopped, resumed = Loader(ds, 4), Loader(ds, 3)
    next(iter(stopped))
    resumed.load_state_dict(stopped.state_dict())
    assert draws(resumed) == first[4:]
    assert ds[0]["draws"] != ds[0]["draws"]


def test_the_threads_end_with_a_pass_that_is_dropped(numbers):
    batches = iter(Loader(numbers(1000).map(dict, parallel=True), 10, num_workers=2))
    next(batches)
    assert map_threads()
    del batches
    deadline = time.monotonic() + 30
    while map_threads() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not map_threads()


@pytest.mark.posix
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.forks_beside_threads
def test_a_pass_goes_on_in_a_forked_child(numbers):
    batches = iter(Loader(numbers(12).map(dict, parallel=True), 2))
    list(itertools.islice(batches, 2))
    expected = [[record, record + 1] for record in range(4, 12, 2)]
    if (child := os.fork()) == 0:
        try:
            os._exit(ids(batches) != expected)
        finally:
            os._exit(2)
    assert (os.waitpid(child, 0)[1], ids(batches)) == (0, expected)
