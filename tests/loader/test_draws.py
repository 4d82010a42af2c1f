"""What the transforms draw on each rank, and in each epoch of a loader that is made anew."""

import pickle

import numpy as np
import pytest

from fastrec import Loader
from fastrec._native.loader import available_threads
from fastrec.samplers import Balanced, Batches, Bucketed, Sequential, Shuffled, Weighted
from support.loading import flat, ids

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def ds(numbers):
    """Each sample is one draw."""
    return numbers(12).map(lambda sample, rng: rng.integers(2**62), with_rng=True)


@pytest.fixture
def become(monkeypatch):
    def become(rank, world_size=3):
        monkeypatch.setenv("RANK", str(rank))
        monkeypatch.setenv("WORLD_SIZE", str(world_size))

    return become


def draws(loader):
    return np.concatenate(list(loader)).tolist()


def epoch_of(ds, epoch, **options):
    loader = Loader(ds, 4, **options)
    loader.set_epoch(epoch)
    return draws(loader)


class Shard(list):
    def __init__(self, rank):
        super().__init__(range(12))
        self.rank, self.num_replicas = rank, 3


class Dated(list):
    epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch


class Secretive(list):
    def set_epoch(self, epoch):
        self.hidden = epoch


def test_the_ranks_of_a_sampler_draw_apart_and_the_first_as_if_alone(ds, become):
    alone = draws(Loader(ds, 4))
    become(2)  # The sampler's own rank counts before the process's.
    ranks = [draws(Loader(ds, 4, sampler=Shard(rank))) for rank in range(3)]
    assert ranks[0] == alone and len(set(flat(ranks))) == 36
    assert draws(Loader(ds, batch_sampler=Batches(Shard(1), 4))) == ranks[1]
    assert not set(ranks[1]) & set(draws(Loader(ds, 4, sampler=Shard(0), seed=1)))


def test_a_sampler_without_a_rank_draws_by_the_process(ds, become):
    for rank in range(3):
        become(rank)
        assert draws(Loader(ds, 4, sampler=range(12))) == draws(Loader(ds, 4, sampler=Shard(rank)))
        told = Loader(ds, 4, sampler=range(12), rank=0, world_size=1)
        assert draws(told) == draws(Loader(ds, 4, sampler=Shard(0)))


def test_a_random_order_in_a_group_needs_a_rank(numbers, become):
    ds = numbers(12)
    orders = [
        {"shuffle": True},
        {"sampler": Weighted(np.ones(12))},
        {"batch_sampler": Batches(Balanced(ds), 2)},
        {"batch_sampler": Bucketed([0] * 12, 2)},
    ]
    loaders = [pickle.loads(pickle.dumps(Loader(ds, **order))) for order in orders]
    become(1)
    for order, loader in zip(orders, loaders, strict=True):
        with pytest.raises(ValueError, match=r'rank="auto".*rank=0, world_size=1'):
            next(iter(loader))
        assert len(flat(ids(Loader(ds, rank=0, world_size=1, **order)))) == 12
        assert len(flat(ids(Loader(ds, rank="auto", **order)))) == 4
    assert flat(ids(Loader(ds, 5))) == list(range(12))


def test_tensorflow_shares_the_batches_itself(tf, numbers, become):
    become(1)
    assert len(list(numbers(12).to_tensorflow(4, shuffle=True))) == 3


@pytest.mark.parametrize(
    "make", [Sequential, *(lambda n, k=k: k(range(n)) for k in (Dated, Secretive))]
)
def test_a_new_loader_takes_the_epoch_that_a_trainer_gives_its_sampler(ds, make):
    for epoch in (0, 3, 7):
        loader = Loader(ds, 4, sampler=make(12))
        for sampler in (loader.sampler, getattr(loader.batch_sampler, "sampler", None)):
            if sampler is not None:
                sampler.set_epoch(epoch)
        assert draws(loader) == epoch_of(ds, epoch)
        assert draws(loader) == epoch_of(ds, epoch + 1)


@pytest.mark.parametrize("sampler", [Sequential(12), Dated(range(12))], ids=["ours", "theirs"])
def test_an_epoch_set_once_on_the_sampler_does_not_overrule_the_loaders(ds, sampler):
    sampler.set_epoch(9)
    loader = Loader(ds, 4, sampler=sampler)
    for epoch in range(3):
        loader.set_epoch(epoch)
        assert draws(loader) == epoch_of(ds, epoch)


def test_an_epoch_taken_from_the_sampler_resumes(ds):
    first, resumed = (Loader(ds, 4, sampler=Shuffled(12)) for _ in range(2))
    first.sampler.set_epoch(5)
    next(iter(first))
    resumed.load_state_dict(first.state_dict())
    assert draws(resumed) == epoch_of(ds, 5)[4:]


def test_the_ranks_of_one_machine_share_its_cores(ds, monkeypatch):
    cores = available_threads()
    for local, threads in (("1", cores), ("2", max(1, cores // 2)), ("4096", 1), ("", cores)):
        monkeypatch.setenv("LOCAL_WORLD_SIZE", local)
        assert Loader(ds)._maker(0).threads == threads
        assert Loader(ds, num_workers=5)._maker(0).threads == 5
