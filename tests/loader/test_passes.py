"""A pass takes its epoch, rank and position at its first batch, and threads may share it."""

import itertools
import json
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastrec import Loader
from fastrec.samplers import Balanced, Batches, Bucketed, Shuffled, Weighted
from support.loading import flat, ids

pytestmark = pytest.mark.filterwarnings("error")


class Rotating:
    """A sampler from another library, whose order depends on the epoch that is set on it."""

    epoch = 0

    def __len__(self):
        return 12

    def __iter__(self):
        return iter(np.roll(range(12), self.epoch))

    def set_epoch(self, epoch):
        self.epoch = epoch


ORDERS = {
    "shuffle": lambda: {"batch_size": 2, "shuffle": True},
    "ours": lambda: {"batch_sampler": Batches(Weighted(range(1, 13)), 2)},
    "our batches": lambda: {"batch_sampler": Bucketed([0, 1] * 6, 2)},
    "set_epoch": lambda: {"batch_size": 2, "sampler": Rotating()},
    "list": lambda: {"batch_size": 2, "sampler": list(range(12))},
    "lists": lambda: {"batch_sampler": np.arange(12).reshape(6, 2).tolist()},
}


def drawing(ds):
    """Samples that show the loader's epoch, whatever the order."""
    return ds.map(lambda sample, rng: (sample["id"], rng.integers(2**62)), with_rng=True)


def counted_run(loader, steps, done=0, state=None):
    """Three epochs of a trainer that counts its batches and tells only samplers the epoch."""
    iter(loader)
    if state is not None:
        loader.load_state_dict(json.loads(json.dumps(state)))
    for epoch in range(done // steps, 3):
        batches = iter(loader)
        for sampler in (loader.sampler, getattr(loader.batch_sampler, "sampler", None)):
            if hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
        for _ in range(max(0, done - epoch * steps), steps):
            yield np.array(next(batches)).tolist(), loader.state_dict()


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("world_size", "steps"), [(1, 6), (1, 2), (2, 3), (2, 2), (6, 1)])
def test_a_trainer_that_counts_gets_each_epoch_and_resumes_anywhere(
    numbers, order, world_size, steps
):
    def new():
        return Loader(drawing(numbers(12)), rank=0, world_size=world_size, **ORDERS[order]())

    plain = new()
    expected = flat([np.array(batch).tolist() for batch in plain][:steps] for _ in range(3))
    batches, states = zip(*counted_run(new(), steps), strict=True)
    assert list(batches) == expected
    for done, state in enumerate(states, 1):
        assert [batch for batch, _ in counted_run(new(), steps, done, state)] == expected[done:]


def test_iter_alone_changes_nothing(numbers):
    loader, reference = Loader(numbers(20), 4, True), Loader(numbers(20), 4, True)
    early = [iter(loader) for _ in range(3)]
    assert ids(early[2]) == ids(reference)
    loader.set_epoch(5)
    reference.set_epoch(5)
    assert ids(early[0]) == ids(reference)


@pytest.mark.parametrize("parallel", [False, True])
def test_threads_that_share_a_pass_get_each_batch_once(numbers, parallel):
    ds = numbers(600).map(dict, parallel=True) if parallel else numbers(600)
    loader = Loader(ds, 3, shuffle=True)
    expected = ids(Loader(ds, 3, shuffle=True))
    with ThreadPoolExecutor(5) as pool:
        assert sorted(flat(pool.map(ids, [iter(loader)] * 5))) == sorted(expected)
    assert loader.epoch == 1


def test_auto_takes_the_launchers_rank_at_the_first_batch(numbers, monkeypatch):
    loader = Loader(numbers(8), 2, rank="auto")
    assert (len(loader), flat(ids(loader))) == (4, list(range(8)))
    batches = iter(loader)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ValueError, match="RANK is None"):
        next(batches)
    monkeypatch.setenv("RANK", "1")
    assert (len(loader), ids(batches)) == (2, [[2, 3], [6, 7]])


def test_jax_processes_are_ranks_and_must_say_so_to_shuffle(numbers, monkeypatch):
    auto, unranked = Loader(numbers(8), 2, rank="auto"), Loader(numbers(8), 2, True)
    jax = types.SimpleNamespace(process_index=lambda: 3, process_count=lambda: 4)
    jax.distributed = types.SimpleNamespace(is_initialized=lambda: True)
    monkeypatch.setitem(sys.modules, "jax", jax)
    assert ids(auto) == [[6, 7]]
    with pytest.raises(ValueError, match='rank="auto"'):
        list(unranked)


@pytest.mark.parametrize("options", [{"rank": "0"}, {"rank": "auto", "world_size": 2}], ids=str)
def test_unclear_ranks_are_refused(numbers, options):
    with pytest.raises(ValueError, match="rank"):
        Loader(numbers(8), **options)


@pytest.mark.parametrize("in_place", [False, True])
def test_new_weights_leave_the_epoch_under_way_alone(numbers, in_place):
    def change(sampler):
        if in_place:
            sampler.weights[:] = np.eye(20)[7]
        else:
            sampler.weights = np.eye(20)[7]

    loader, resumed, unchanged = (
        Loader(numbers(20), 2, sampler=Weighted(np.ones(20)), num_workers=0) for _ in range(3)
    )
    expected, batches = ids(unchanged), iter(loader)
    next(batches)
    change(loader.sampler)
    resumed.load_state_dict(loader.state_dict())
    change(resumed.sampler)
    assert ids(batches) == ids(resumed) == expected[1:]
    assert ids(loader) == ids(resumed) == [[7, 7]] * 10


def test_bad_weights_are_refused_as_they_are_set():
    sampler = Weighted([1, 2, 3], replacement=False)
    for weights in ([1, 2], [1, -1, 1], [1, 0, 1]):
        with pytest.raises(ValueError, match="weight"):
            sampler.weights = weights
    assert sampler.weights.tolist() == [1, 2, 3]


def test_a_sampler_made_for_fewer_records_is_refused(numbers):
    for sampler in (Weighted([0.1, 0.3, 0.6], 30), Balanced(numbers(3))):
        with pytest.raises(ValueError, match="made for 3 records but the dataset has 30"):
            Loader(numbers(30), sampler=sampler)


@pytest.mark.parametrize("value", ["False", [True], np.ones(2)], ids=repr)
def test_only_truth_values_are_taken_for_flags(numbers, value):
    ds = numbers(9)
    calls = {
        "shuffle": lambda: Loader(ds, shuffle=value),
        "pin_memory": lambda: Loader(ds, pin_memory=value),
        "persistent_workers": lambda: Loader(ds, persistent_workers=value),
        "replacement": lambda: Weighted([1], replacement=value),
        "drop_last": lambda: Batches(Shuffled(9), 2, value),
        "replace": lambda: ds.sample(2, replace=value),
        "balanced": lambda: ds.sample(2, balanced=value),
        "parallel": lambda: ds.map(dict, parallel=value),
        "native": lambda: ds.to_tensorflow(native=value),
        "check": lambda: type(ds)("unread", check=value),
    }
    for name, call in calls.items():
        with pytest.raises(TypeError, match=f"{name} must be True or False"):
            call()


def test_a_number_for_a_flag_still_counts_but_gets_a_warning(numbers):
    expected = ids(Loader(numbers(9), 3, True))
    assert ids(Loader(numbers(9), 3, 1)) == ids(Loader(numbers(9), 3, np.True_)) == expected
    with pytest.warns(UserWarning, match="1000 is taken for True"):
        assert ids(Loader(numbers(9), 3, shuffle=1000)) == expected


def test_prefetch_factor_is_how_far_the_loader_reads_ahead(numbers):
    def drawn_after_one_batch(**options):
        counter = itertools.count()
        sampler = (0 for _ in counter)
        next(iter(Loader(numbers(1), 1, sampler=sampler, num_workers=1, **options)))
        return next(counter)

    ahead = drawn_after_one_batch(prefetch_factor=9, persistent_workers=True)
    assert ahead == drawn_after_one_batch(prefetch=9) > drawn_after_one_batch(prefetch_factor=None)
    with pytest.raises(ValueError, match="only one"):
        Loader(numbers(1), prefetch=3, prefetch_factor=4)
