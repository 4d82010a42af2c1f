"""Which records come, in which batches, on which ranks."""

import collections
import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from fastrec import Loader
from fastrec.samplers import Balanced, Batches, Sequential, Shuffled, Weighted
from fastrec.transforms import ChannelsFirst
from support.loading import flat, ids

sizes, batch_sizes, world_sizes = st.integers(1, 80), st.integers(1, 9), st.integers(1, 5)


@given(sizes, batch_sizes, world_sizes, st.integers(0, 3), st.booleans(), st.booleans())
def test_ranks_share_each_record_once_in_equally_many_batches(
    numbers, count, batch_size, world_size, workers, drop_last, own_sampler
):
    assume(count >= world_size)
    order = list(Shuffled(count))
    options = {"sampler": order} if own_sampler else {"shuffle": True}
    options |= {"drop_last": drop_last, "num_workers": workers, "world_size": world_size}
    loaders = [
        Loader(numbers(count), batch_size, rank=rank, **options) for rank in range(world_size)
    ]
    by_rank = [ids(loader) for loader in loaders]
    assert (
        {len(batches) for batches in by_rank}
        == {len(loader) for loader in loaders}
        == {len(by_rank[0])}
    )
    kept = count - count % (batch_size * world_size) if drop_last else count
    assert flat(flat(zip(*by_rank, strict=True))) == order[:kept]
    assert sorted(order) == list(range(count))
    for batches in by_rank:
        assert all(len(batch) == batch_size for batch in batches[:-1])
        assert all(1 <= len(batch) <= batch_size + 1 for batch in batches)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=12), world_sizes)
def test_ranks_share_the_batches_of_any_batch_sampler(numbers, lengths, world_size):
    assume(sum(lengths) >= world_size)
    records = iter(range(99))
    batches = [list(itertools.islice(records, length)) for length in lengths]
    options = {"batch_sampler": batches, "world_size": world_size}
    loaders = [Loader(numbers(99), rank=rank, **options) for rank in range(world_size)]
    by_rank = [ids(loader) for loader in loaders]
    assert {len(got) for got in by_rank} == {len(loaders[0])}
    assert flat(flat(zip(*by_rank, strict=True))) == flat(batches)
    assert all(flat(by_rank))
    assert world_size > 1 or by_rank == [batches]


def test_golden_orders():
    """Saved states point into these orders, so they must never change."""
    later = Shuffled(10**12, seed=7)
    later.set_epoch(3)
    orders = {
        "short": Shuffled(8),
        "long": Shuffled(100_000),
        "later": later,
        "weighted": Weighted(range(100)),
        "unreplaced": Weighted(range(100), 8, replacement=False),
        "balanced": Balanced([0] * 20 + [1] * 5),
    }
    firsts = {name: list(itertools.islice(order, 8)) for name, order in orders.items()}
    assert firsts == {
        "short": [0, 3, 5, 2, 4, 1, 7, 6],
        "long": [25355, 96959, 93118, 95517, 91947, 18723, 84347, 75033],
        "later": [
            680506304040,
            326413238038,
            714227931588,
            173424221158,
            563547748425,
            670930475236,
            635043453637,
            931368756041,
        ],
        "weighted": [92, 92, 94, 80, 45, 82, 81, 63],
        "unreplaced": [45, 89, 68, 34, 41, 94, 90, 97],
        "balanced": [2, 23, 18, 21, 0, 24, 22, 3],
    }


def test_short_shuffles_are_uniform_over_all_orders():
    sampler = Shuffled(4)
    counts = collections.Counter(tuple(sampler) for _ in range(4800))
    assert len(counts) == 24
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("length", [1000, 4097, 70_000])
def test_long_shuffles_put_any_record_anywhere_beside_any_other(length):
    orders = np.array([list(Shuffled(length, seed)) for seed in range(700_000 // length)])
    decile = orders * 10 // length
    place = np.broadcast_to(np.arange(length) * 10 // length, orders.shape)
    for a, b in (
        (decile, place),
        (decile[:, :-1:2], decile[:, 1::2]),
        (decile[1:], decile[:-1]),
        (orders % 10, place),
    ):
        table = np.bincount((a * 10 + b).ravel()).reshape(10, 10)
        assert stats.chi2_contingency(table).pvalue > 0.0001


def test_a_shuffle_needs_no_memory_per_record():
    tracemalloc.start()
    first = list(itertools.islice(Shuffled(2**60), 1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(first)) == 1000
    assert peak < 1_000_000


def test_samplers_follow_the_loaders_seed_and_epoch(numbers):
    ds = numbers(30)
    expected = [ids(loader) for loader in [Loader(ds, 4, True, seed=5)] * 2]
    assert expected[0] != expected[1]
    for options in (
        {"batch_size": 4, "sampler": Shuffled(ds), "seed": 5},
        {"batch_size": 4, "sampler": Shuffled(ds, seed=5), "seed": 9},
        {"batch_sampler": Batches(Shuffled(ds), 4), "seed": 5},
    ):
        assert [ids(loader) for loader in [Loader(ds, **options)] * 2] == expected
    batches = Batches(Shuffled(ds, seed=5), 4)
    assert ([list(batches), list(batches)], len(batches)) == (expected, 8)
    assert ids(Loader(ds, 30, sampler=Sequential(ds))) == [list(range(30))]


def test_balanced_batches_hold_every_class_and_use_all_of_each(numbers):
    ds = numbers(900).subset([*range(0, 900, 3), 1, 4, 7, 10])
    batches = list(Loader(ds, 8, sampler=Balanced(ds, 600)))
    assert all(batch["label"].sum() == 4 for batch in batches)
    counts = collections.Counter(flat(ids(batches)))
    assert (len(counts), counts[0], counts[4]) == (304, 1, 75)


def test_an_endless_sampler_serves(numbers):
    loader = Loader(numbers(3), 2, sampler=itertools.cycle([2, -3, 1]))
    assert ids(itertools.islice(loader, 3)) == [[2, 0], [1, 2], [0, 1]]


def test_a_samplers_bad_index_fails_at_its_own_batch(numbers):
    batches = iter(Loader(numbers(5), 2, sampler=[0, 1, 2, 3, 4, 5]))
    assert ids(itertools.islice(batches, 2)) == [[0, 1], [2, 3]]
    with pytest.raises(IndexError, match="index 5"):
        next(batches)


@pytest.mark.parametrize(
    "options",
    [{"rank": 0, "world_size": 4}, {"rank": 2, "world_size": 2}, {"rank": 0}, {"world_size": 2}],
    ids=str,
)
def test_impossible_ranks_are_refused(numbers, options):
    with pytest.raises(ValueError, match="rank"):
        Loader(numbers(3), **options)


def test_arguments_that_give_no_order_of_batches_are_refused(numbers):
    shuffled = Shuffled(8)
    with pytest.raises(TypeError, match="as sampler="):
        Loader(numbers(8), batch_sampler=shuffled)
    with pytest.raises(TypeError, match="as batch_sampler="):
        Loader(numbers(8), None, sampler=Batches(shuffled, 2))
    with pytest.raises(TypeError, match="no order"):
        Loader(numbers(8), transform={ChannelsFirst()})
