"""`ClassBatches` and `Bucketed`, alone, across ranks and resumed."""

import collections
import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from fastrec import Loader
from fastrec.samplers import Bucketed, ClassBatches
from support.loading import flat, ids

keys = st.lists(st.integers(0, 4), min_size=12, max_size=60)
world_sizes = st.integers(1, 4)


def ranks(ds, sampler, world_size):
    options = {"batch_sampler": sampler, "world_size": world_size, "num_workers": 0}
    return [Loader(ds, rank=rank, **options) for rank in range(world_size)]


def in_turn(by_rank):
    return flat(zip(*by_rank, strict=True))


@given(keys, st.integers(1, 3), st.integers(1, 4), world_sizes)
def test_each_batch_has_k_records_of_p_classes(numbers, labels, classes, per_class, world_size):
    labels = np.array(labels) - 1
    sizes = collections.Counter(labels[labels >= 0].tolist())
    assume(len(sizes) >= classes)
    sampler = ClassBatches(labels, classes, per_class)
    assert len(sampler) == max(1, sizes.total() // (classes * per_class))
    assume(len(sampler) >= world_size)
    loaders = ranks(numbers(len(labels)), sampler, world_size)
    batches = in_turn(map(ids, loaders))
    assert batches == list(sampler)[: len(loaders[0]) * world_size]
    assert len(sampler) - len(batches) < world_size
    for batch in batches:
        rows = np.reshape(batch, (classes, per_class))
        assert len(set(labels[rows[:, 0]])) == classes
        for row in rows:
            (label,) = set(labels[row])
            assert len(set(row)) == min(per_class, sizes[label])


def test_classes_and_their_records_are_equally_likely():
    labels = np.repeat(range(5), [3, 4, 6, 10, 17])
    sampler = ClassBatches(labels, 2, 2)
    batches = np.array(flat(list(sampler) for _ in range(500)))
    pairs = collections.Counter(map(frozenset, labels[batches].tolist()))
    assert len(pairs) == 10 and stats.chisquare(list(pairs.values())).pvalue > 0.001
    counts = np.bincount(batches.ravel())
    for label in range(5):
        assert stats.chisquare(counts[labels == label]).pvalue > 0.001


@given(keys, st.integers(3, 6), st.booleans(), world_sizes)
def test_each_batch_has_one_key(numbers, keys, batch_size, drop_last, world_size):
    full = sum(count // batch_size for count in collections.Counter(keys).values())
    assume(full >= world_size or not drop_last)
    loaders = ranks(numbers(len(keys)), Bucketed(keys, batch_size, drop_last), world_size)
    batches = in_turn(map(ids, loaders))
    assert len(batches) == len(loaders[0]) * world_size
    assert all(len({keys[at] for at in batch}) == 1 for batch in batches)
    assert max(map(len, batches)) <= batch_size
    records = flat(batches)
    kept = (full - full % world_size) * batch_size if drop_last else len(keys)
    assert len(records) == len(set(records)) == kept


@given(keys, st.booleans(), world_sizes, st.data())
def test_a_resumed_epoch_equals_an_uninterrupted_one(numbers, keys, bucketed, world_size, data):
    def new():
        sampler = Bucketed(keys, 4) if bucketed else ClassBatches(keys, 1, 3)
        return ranks(numbers(len(keys)), sampler, world_size)

    first, resumed = new()[0], new()
    done = data.draw(st.integers(0, len(first)))
    list(itertools.islice(first, done))
    for whole, loader in zip(new(), resumed, strict=True):
        loader.load_state_dict(first.state_dict())
        assert [ids(loader), ids(loader)] == [ids(whole)[done:], ids(whole)]


@pytest.mark.parametrize(("before", "after"), [(1, 3), (2, 3), (4, 1), (3, 5)])
def test_buckets_resume_under_another_world_size(numbers, before, after):
    keys = np.arange(97) % 7
    first, resumed = (ranks(numbers(97), Bucketed(keys, 4), size) for size in (before, after))
    seen = in_turn(ids(itertools.islice(loader, 2)) for loader in first)
    for loader in resumed:
        loader.load_state_dict(first[0].state_dict())
    rest = in_turn(map(ids, resumed))
    assert sorted(flat(seen + rest)) == list(range(97))
    assert all(len(set(keys[batch])) == 1 for batch in rest)


def test_keys_may_be_text_or_pairs_and_epochs_differ():
    pairs = np.array([[1, 2], [2, 1], [1, 1]] * 8)
    samplers = [Bucketed(it, 3) for it in (pairs, list(map(str, pairs)), np.array([9, 2, 5] * 8))]
    first, second = ([list(sampler) for sampler in samplers] for _ in range(2))
    assert first[0] == first[1] == first[2] != second[0]


def test_golden_batches():
    """Saved states point into these orders, so they must never change."""
    labels = np.arange(24) % 4
    assert list(ClassBatches(labels, 2, 2, seed=1))[:2] == [[4, 20, 5, 21], [10, 22, 11, 7]]
    assert list(Bucketed(labels, 4, seed=1))[:3] == [[8, 20, 12, 16], [11, 15], [5, 21]]


def test_impossible_batches_are_refused(numbers):
    ds = numbers(9)
    with pytest.raises(ValueError, match="only 3"):
        ClassBatches(ds, 4, 1)
    with pytest.raises(ValueError, match="no key has 4 records"):
        Bucketed(ds.labels, 4, drop_last=True)
    for keys in (ds, "label"):
        with pytest.raises(TypeError, match="a value for each record"):
            Bucketed(keys, 2)
    with pytest.raises(TypeError, match="batch_sampler="):
        Loader(ds, sampler=Bucketed(ds.labels, 2))
    with pytest.raises(ValueError, match="among 2 ranks"):
        ranks(ds, ClassBatches(ds, 3, 3), 2)
    with pytest.raises(ValueError, match="drop_last=True"):
        list(ranks(ds, Bucketed(ds.labels, 1), 2)[0])
    state = Loader(ds, batch_sampler=Bucketed(ds.labels, 2)).state_dict()
    with pytest.raises(ValueError, match="same shuffle or sampler"):
        Loader(ds, batch_sampler=Bucketed([0] * 5 + [1] * 3 + [2], 2)).load_state_dict(state)
