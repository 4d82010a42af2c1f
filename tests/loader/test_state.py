"""Epochs, and resuming in the middle of one."""

import itertools
import json
import pickle
import shutil
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fastrec import Dataset, Loader
from fastrec.samplers import Balanced, Shuffled, Weighted
from support.loading import NUMBERED, damage_record, flat, ids, numbered

FIXTURES = Path(__file__).parents[1] / "fixtures" / "loader"
ORDERS = {
    "sequential": lambda ds: {"batch_size": 3},
    "shuffled": lambda ds: {"batch_size": 3, "shuffle": True, "drop_last": len(ds) % 2 == 0},
    "weighted": lambda ds: {"batch_size": 4, "sampler": Weighted(range(1, len(ds) + 1))},
    "balanced": lambda ds: {"batch_size": 2, "sampler": Balanced(ds)},
    "list": lambda ds: {"batch_size": 2, "sampler": list(range(len(ds)))[::-1]},
    "batches": lambda ds: {"batch_sampler": [[0] * (1 + n % 3) + [n] for n in range(len(ds))]},
}


def saved(loader):
    return json.loads(json.dumps(loader.state_dict()))


def state_after(loader, batches):
    iterator = iter(loader)
    for _ in range(batches):
        next(iterator)
    return saved(loader)


@given(st.integers(1, 40), st.sampled_from(list(ORDERS)), st.integers(0, 2), st.data())
def test_a_resumed_run_equals_an_uninterrupted_one(numbers, count, order, epoch, data):
    def new_loader(seed=3):
        return Loader(numbers(count), seed=seed, **ORDERS[order](numbers(count)))

    whole = [ids(loader) for loader in [new_loader()] * 4]
    first, resumed = new_loader(), new_loader(seed=4)
    first.set_epoch(epoch)
    done = data.draw(st.integers(0, len(first)))
    resumed.load_state_dict(state_after(first, done))
    if data.draw(st.booleans()):
        resumed.set_epoch(epoch)
    assert resumed.epoch == epoch
    assert [ids(resumed), ids(resumed)] == [whole[epoch][done:], whole[epoch + 1]]


@given(
    st.integers(5, 90),
    st.lists(st.tuples(st.integers(1, 6), st.integers(1, 5)), min_size=2, max_size=2),
    st.data(),
)
def test_a_state_resumes_under_another_world_size(numbers, count, setups, data):
    before, after = (
        [Loader(numbers(count), size, True, rank=rank, world_size=world) for rank in range(world)]
        for size, world in setups
    )
    done = data.draw(st.integers(0, len(before[0])))
    seen = flat(flat(ids(itertools.islice(loader, done)) for loader in before))
    assume(not 0 < count - len(seen) < len(after))
    assert all(saved(loader) == saved(before[0]) for loader in before)
    for loader in after:
        loader.load_state_dict(saved(before[0]))
    rest = [ids(loader) for loader in after]
    assert len(set(map(len, rest))) == 1
    assert sorted(seen + flat(flat(rest))) == list(range(count))


def test_too_few_records_left_for_the_new_ranks_is_an_error_on_each(numbers):
    state = state_after(Loader(numbers(10), 4), 2)
    for rank in range(3):
        loader = Loader(numbers(10), 4, rank=rank, world_size=3)
        loader.load_state_dict(state)
        with pytest.raises(ValueError, match="set_epoch"):
            next(iter(loader))


def test_resuming_reads_no_earlier_record(tmp_path):
    ds = numbered(tmp_path / "n.tfrecord", 20)
    state = state_after(Loader(ds, 5), 2)
    damage_record(ds.files[0], 9)
    loader = Loader(ds, 5)
    loader.load_state_dict(state)
    assert flat(ids(loader)) == list(range(10, 20))


def test_each_iteration_is_the_next_epoch(numbers):
    loader, reference = Loader(numbers(100), 10, True), Loader(numbers(100), 10, True)
    peeks = [next(iter(loader))["id"].tolist() for _ in range(3)]
    assert peeks == [ids(reference)[0] for _ in range(3)]
    assert (loader.epoch, reference.epoch) == (2, 3)
    loader.set_epoch(1)
    assert ids(loader)[0] == peeks[1]


@pytest.mark.parametrize("count", [4, 100])
def test_with_several_ranks_a_peek_moves_nothing(numbers, count):
    peeking, plain = (Loader(numbers(count), 10, True, rank=1, world_size=2) for _ in range(2))
    for epoch in range(3):
        next(iter(peeking))
        assert (peeking.epoch, ids(peeking)) == (epoch, ids(plain))


def test_with_several_ranks_a_peek_keeps_the_restored_position(numbers):
    first, resumed = (Loader(numbers(100), 10, True, rank=1, world_size=2) for _ in range(2))
    resumed.load_state_dict(state_after(first, 2))
    next(iter(resumed))
    resumed.set_epoch(0)
    assert ids(resumed) == ids(first)[2:]


def test_with_several_ranks_taking_every_batch_ends_the_epoch(numbers):
    counting, plain = (Loader(numbers(100), 10, True, rank=0, world_size=2) for _ in range(2))
    for _ in range(3):
        assert ids(itertools.islice(counting, len(counting))) == ids(plain)


def test_a_pickled_loader_goes_on_like_the_original(numbers):
    loader = Loader(numbers(20), 4, sampler=Balanced(numbers(20)))
    list(loader)
    assert ids(pickle.loads(pickle.dumps(loader))) == ids(loader)


def test_a_state_follows_the_records_not_their_path(tmp_path):
    ds = numbered(tmp_path / "n.tfrecord", 10)
    state = state_after(Loader(ds, 4), 1)
    moved = Loader(Dataset(shutil.copy(ds.files[0], tmp_path / "copy.tfrecord"), NUMBERED), 6)
    moved.load_state_dict(state)
    assert ids(moved) == [[4, 5, 6, 7, 8, 9]]
    relabelled = numbered(tmp_path / "other.tfrecord", 10, labels=[1] * 10)
    for other in (relabelled, ds.subset(slice(None, None, -1))):
        with pytest.raises(ValueError, match="another dataset"):
            Loader(other, 4).load_state_dict(state)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"order": "Shuffled(10)"}, "same shuffle or sampler"),
        ({"version": 2}, "format version 2"),
        ({"position": -1}, "not a state"),
        ({"epoch": None}, "not a state"),
    ],
)
def test_an_unusable_state_is_refused(numbers, change, message):
    loader = Loader(numbers(10))
    with pytest.raises(ValueError, match=message):
        loader.load_state_dict(saved(loader) | change)


@pytest.mark.parametrize("batched", [False, True])
def test_a_sampler_that_has_changed_its_order_is_refused_while_records_are_left(numbers, batched):
    def new_loader(order):
        options = {"batch_size": 2, "sampler": order}
        return Loader(
            numbers(4), **{"batch_sampler": [order[:2], order[2:]]} if batched else options
        )

    loader = new_loader([3, 2, 1, 0])
    loader.load_state_dict(state_after(new_loader([0, 1, 2, 3]), 2))
    assert ids(loader) == []
    loader.load_state_dict(state_after(new_loader([0, 1, 2, 3]), 1))
    with pytest.raises(ValueError, match="another order"):
        list(loader)
    loader.set_epoch(loader.epoch + 1)
    assert ids(loader) == [[3, 2], [1, 0]]


def test_a_state_of_format_1_resumes():
    fixture = json.loads((FIXTURES / "state-1.json").read_text())
    ds = Dataset(FIXTURES / "numbers.tfrecord", NUMBERED).split(0.8, 0.2)[0]
    loader = Loader(ds, 4, shuffle=True)
    loader.load_state_dict(fixture["state"])
    assert ids(loader) == fixture["remaining"]


@pytest.mark.filterwarnings("error")
def test_an_epoch_that_only_the_sampler_had_must_be_set_again(numbers):
    first, forgetful, careful = (Loader(numbers(20), 4, sampler=Shuffled(20)) for _ in range(3))
    first.sampler.set_epoch(5)
    first.set_epoch(0)
    whole, state = ids(first), state_after(first, 2)
    forgetful.load_state_dict(state)
    with pytest.raises(ValueError, match="sampler's set_epoch"):
        list(forgetful)
    careful.load_state_dict(state)
    careful.sampler.set_epoch(5)
    assert ids(careful) == whole[2:]


class Shard(list):
    """As PyTorch's `DistributedSampler` presents itself."""

    def __init__(self, rank, num_replicas=2):
        super().__init__(range(rank, 12, num_replicas))
        self.rank, self.num_replicas = rank, num_replicas


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("saver", [0, 1])
def test_one_ranks_state_serves_all_ranks_of_a_sampler_that_shards(numbers, saver):
    state = state_after(Loader(numbers(12), 2, sampler=Shard(saver)), 1)
    for rank in range(2):
        loader = Loader(numbers(12), 2, sampler=Shard(rank))
        loader.load_state_dict(state)
        assert flat(ids(loader)) == Shard(rank)[2:]


def test_a_sampler_that_shards_otherwise_is_refused(numbers):
    loader = Loader(numbers(12), 2, sampler=Shard(0, 3))
    loader.load_state_dict(state_after(Loader(numbers(12), 2, sampler=Shard(0)), 1))
    with pytest.raises(ValueError, match="another order"):
        list(loader)
