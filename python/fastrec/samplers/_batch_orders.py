"""One epoch's batches for the samplers that choose whole batches.

Saved loader states point into these orders, so what a seed gives must never change. That is why
they draw from the engine's generator and not from numpy's.
"""

from typing import NamedTuple

import numpy as np

from .._indices import Indices
from .._native import loader as _native

#: Added to a seed to get a second, unrelated stream from it.
_OTHER_STREAM = 0x9E3779B97F4A7C15


class BatchOrder(NamedTuple):
    #: The records of all batches, one batch after another.
    indices: Indices
    #: Where each batch starts, and lastly where the last one ends.
    bounds: Indices


def class_batches(
    groups: Indices, classes: int, per_class: int, count: int, seed: int, epoch: int
) -> BatchOrder:
    """`count` batches, each of `per_class` records from `classes` groups. Group -1 is left out."""
    sizes = np.bincount(groups[groups >= 0])
    members = np.argsort(groups, kind="stable")[len(groups) - sizes.sum() :]
    random = _native.Order.uniform(2**62, seed, epoch).between(0, count * classes * (per_class + 1))
    for_classes, for_records = np.split(random, [count * classes])
    chosen = _distinct(for_classes.reshape(classes, count), len(sizes)).T.ravel()
    for_records, size = for_records.reshape(per_class, -1), sizes[chosen]
    # A class that is too small gives each of its records in turn, from a random one on.
    in_turn = (for_records[0] + np.arange(per_class)[:, None]) % size
    places = np.where(size < per_class, in_turn, _distinct(for_records, size.clip(per_class)))
    indices = members[((sizes.cumsum() - sizes)[chosen] + places).T.ravel()]
    return BatchOrder(indices, np.arange(count + 1) * classes * per_class)


def _distinct(random: Indices, limits: Indices | int) -> Indices:
    """Makes each column of random integers distinct and below its limit, by Floyd's algorithm."""
    drawn = np.empty_like(random)
    for row in range(len(random)):
        highest = limits - len(random) + row
        value = random[row] % (highest + 1)
        drawn[row] = np.where((drawn[:row] == value).any(axis=0), highest, value)
    return drawn


def bucket_batch_counts(groups: Indices, batch_size: int, drop_last: bool) -> Indices:
    """How many batches each group fills."""
    full, rest = np.divmod(np.bincount(groups), batch_size)
    return np.asarray(full + (rest > 0) * (not drop_last))


def bucketed_batches(
    groups: Indices, batch_size: int, drop_last: bool, seed: int, epoch: int
) -> BatchOrder:
    """Each group's records shuffled and cut into batches, and all those batches shuffled."""
    shuffled = _shuffled(len(groups), seed, epoch)
    members = shuffled[np.argsort(groups[shuffled], kind="stable")]
    sizes, counts = np.bincount(groups), bucket_batch_counts(groups, batch_size, drop_last)
    starts = np.repeat(sizes.cumsum() - sizes, counts) + _ramps(counts) * batch_size
    lengths = np.minimum(batch_size, np.repeat(sizes.cumsum(), counts) - starts)
    order = _shuffled(len(starts), (seed + _OTHER_STREAM) % 2**64, epoch)
    starts, lengths = starts[order], lengths[order]
    indices = members[np.repeat(starts, lengths) + _ramps(lengths)]
    return BatchOrder(indices, np.append(0, lengths.cumsum()))


def _shuffled(length: int, seed: int, epoch: int) -> Indices:
    return _native.Order.shuffled(length, seed, epoch).between(0, length)


def _ramps(lengths: Indices) -> Indices:
    """`range(length)` for each length, one after another."""
    starts = np.repeat(lengths.cumsum() - lengths, lengths)
    return np.asarray(np.arange(len(starts)) - starts)
