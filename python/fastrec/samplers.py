"""Orders of records, for `Loader(sampler=...)` or PyTorch's `DataLoader`.

Each gives a new order every epoch, which depends on the seed and the epoch alone. In a `Loader`,
the epoch is the loader's, and so is the seed unless one is given. Elsewhere, each iteration is the
next epoch and the seed is 0 unless one is given. After `set_epoch`, the epoch is the one last set.
"""

import abc
import copy
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sized
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._arguments import flag, integer, seed_value
from ._dataset import batching
from ._dataset.base import BaseDataset
from ._dataset.cached import cached, without_cached
from ._dataset.sampling import as_weights, require_labels
from ._dataset.splitting import number_groups
from ._indices import Indices
from ._native import loader as _native
from ._records import Records

__all__ = [
    "Balanced",
    "Batches",
    "Bucketed",
    "ClassBatches",
    "Sampler",
    "Sequential",
    "Shuffled",
    "Weighted",
]

_BLOCK = 4096


class _Seeded:
    """What samplers of records and of batches share: a length, a seed and an epoch."""

    def __init__(self, length: int, seed: int | None) -> None:
        self.seed = None if seed is None else seed_value(seed)
        self._length = length
        self._passes = 0
        self._set_epoch: int | None = None

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<fastrec.samplers.{type(self).__name__} of {len(self)}>"

    def __getstate__(self) -> dict[str, Any]:
        return without_cached(self)

    def set_epoch(self, epoch: int) -> None:
        """Give the order of `epoch` from now on."""
        self._set_epoch = integer("epoch", epoch, 0, 2**63)

    def _seed_and_epoch(self, seed: int, epoch: int) -> tuple[int, int]:
        """A loader's seed and epoch, except where the sampler has its own."""
        own_seed = seed if self.seed is None else self.seed
        return own_seed, epoch if self._set_epoch is None else self._set_epoch

    def _next_pass(self) -> tuple[int, int]:
        """Is called at a pass's first item, because PyTorch's workers call `iter` twice."""
        self._passes += 1
        return self._seed_and_epoch(0, self._passes - 1)

    def _snapshot(self) -> Self:
        """A sampler whose orders stay those that this one would give now."""
        return self

    def _describe(self) -> str:
        """Names the order in a saved state, so the wording must never change."""
        seed = "" if self.seed is None else f" seed={self.seed}"
        return f"{type(self).__name__}({len(self)}){seed}"


class Sampler(_Seeded, abc.ABC):
    """The base of the samplers of single records."""

    def __iter__(self) -> Iterator[int]:
        order = self._snapshot()._order(*self._next_pass())
        for start in range(0, len(self), _BLOCK):
            yield from order.between(start, min(start + _BLOCK, len(self))).tolist()

    @abc.abstractmethod
    def _order(self, seed: int, epoch: int) -> _native.Order: ...


class _BatchSampler(_Seeded, abc.ABC):
    """The base of the samplers that choose whole batches."""

    #: Whether ranks must get every batch's records, rather than leave out the last few batches.
    _keeps_all = False

    def __iter__(self) -> Iterator[list[int]]:
        indices, bounds = self._batches(*self._next_pass())
        for start, stop in itertools.pairwise(bounds.tolist()):
            yield indices[start:stop].tolist()

    @abc.abstractmethod
    def _batches(self, seed: int, epoch: int) -> batching.BatchOrder: ...


class Sequential(Sampler):
    """Every record in order. `source` is a dataset or its length."""

    def __init__(self, source: Sized | int) -> None:
        super().__init__(_length_of(source), None)

    def _order(self, seed: int, epoch: int) -> _native.Order:
        return _native.Order.sequential()


class Shuffled(Sampler):
    """Every record once, in an order that takes no memory per record."""

    def __init__(self, source: Sized | int, seed: int | None = None) -> None:
        super().__init__(_length_of(source), seed)

    def _order(self, seed: int, epoch: int) -> _native.Order:
        return _native.Order.shuffled(len(self), seed, epoch)


class Weighted(Sampler):
    """`num_samples` records, by default as many as there are, with chances as their `weights`."""

    def __init__(
        self,
        weights: Any,
        num_samples: int | None = None,
        replacement: bool = True,
        *,
        seed: int | None = None,
    ) -> None:
        self._weights = as_weights(weights)
        self._replacement = flag("replacement", replacement)
        super().__init__(_count(num_samples, len(self._weights)), seed)
        self._order(0, 0)  # Bad weights fail here rather than in the training loop.

    @property
    def weights(self) -> NDArray[np.float64]:
        """One for each record. Set them or change them in place; they count from the next epoch."""
        return self._weights

    @weights.setter
    def weights(self, weights: Any) -> None:
        weights = as_weights(weights)
        if len(weights) != len(self._weights):
            raise ValueError(
                f"weights has {len(weights)} values but there are {len(self._weights)} records"
            )
        _native.Weights(weights).order(len(self), self._replacement, 0, 0)
        self._weights = weights

    def _snapshot(self) -> Self:
        snapshot = copy.copy(self)
        snapshot._weights = self._weights.copy()
        return snapshot

    def _order(self, seed: int, epoch: int) -> _native.Order:
        return _native.Weights(self._weights).order(len(self), self._replacement, seed, epoch)

    def _describe(self) -> str:
        checksum = zlib.crc32(self._weights.astype("<f8").data)
        return f"{super()._describe()} weights={checksum:08x} replacement={self._replacement}"


class Balanced(Sampler):
    """`num_samples` records, by default as many as there are, taken from the classes in turn.

    `source` is a dataset or an array of labels. A class repeats no record until it has given all.
    """

    def __init__(
        self, source: Any, num_samples: int | None = None, *, seed: int | None = None
    ) -> None:
        self._labels = _labels_of(source, "Balanced")
        super().__init__(_count(num_samples, len(self._labels)), seed)

    @cached
    def _table(self) -> _native.Classes:
        return _native.Classes(self._labels)

    def _order(self, seed: int, epoch: int) -> _native.Order:
        return self._table.order(len(self), True, seed, epoch)

    def _describe(self) -> str:
        return f"{super()._describe()} labels={_checksum(self._labels)}"


class Batches:
    """Lists of `batch_size` indices from `sampler`, for `batch_sampler=`."""

    def __init__(self, sampler: Iterable[int], batch_size: int, drop_last: bool = False) -> None:
        self.sampler = sampler
        self.batch_size = integer("batch_size", batch_size, 1)
        self.drop_last = flag("drop_last", drop_last)

    def __len__(self) -> int:
        full, rest = divmod(len(self.sampler), self.batch_size)  # type: ignore[arg-type]
        return full + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Iterator[list[int]]:
        indices = iter(self.sampler)
        least = self.batch_size if self.drop_last else 1
        while len(batch := list(itertools.islice(indices, self.batch_size))) >= least:
            yield batch


class ClassBatches(_BatchSampler):
    """Batches of `per_class` records from each of `classes` distinct classes, for `batch_sampler=`.

    `source` is a dataset or an array of labels. Each batch is drawn anew, and an epoch has as many
    as the labelled records would fill. A class with too few records repeats them.
    """

    def __init__(
        self, source: Any, classes: int, per_class: int, *, seed: int | None = None
    ) -> None:
        labels = _labels_of(source, "ClassBatches")
        self._classes = integer("classes", classes, 1)
        self._per_class = integer("per_class", per_class, 1, 2**31)
        is_labelled = labels != -1
        found, groups = np.unique(labels[is_labelled], return_inverse=True)
        if self._classes > len(found):
            raise ValueError(f"classes is {classes}, but the records have only {len(found)}")
        self._groups = np.full(len(labels), -1)
        self._groups[is_labelled] = groups
        super().__init__(max(1, len(groups) // (self._classes * self._per_class)), seed)

    def _batches(self, seed: int, epoch: int) -> batching.BatchOrder:
        shape = (self._classes, self._per_class, len(self))
        return batching.class_batches(self._groups, *shape, seed, epoch)

    def _describe(self) -> str:
        shape = f"classes={self._classes} per_class={self._per_class}"
        return f"{super()._describe()} {shape} labels={_checksum(self._groups)}"


class Bucketed(_BatchSampler):
    """Shuffled batches whose records each have one key, for `batch_sampler=`.

    `keys` holds a value for each record, such as the bucket of its aspect ratio. `drop_last` leaves
    out each key's last batch if it is not full.
    """

    def __init__(
        self, keys: Any, batch_size: int, drop_last: bool = False, *, seed: int | None = None
    ) -> None:
        if isinstance(keys, Records | BaseDataset):
            raise TypeError("keys must hold a value for each record, such as a dataset's column")
        self._groups = number_groups("keys", keys)
        self._batch_size = integer("batch_size", batch_size, 1, 2**62)
        self._keeps_all = not flag("drop_last", drop_last)
        counts = batching.bucket_batch_counts(self._groups, self._batch_size, not self._keeps_all)
        if len(self._groups) and not counts.any():
            raise ValueError(f"no key has {batch_size} records, so drop_last would leave no batch")
        super().__init__(int(counts.sum()), seed)

    def _batches(self, seed: int, epoch: int) -> batching.BatchOrder:
        drop_last = not self._keeps_all
        return batching.bucketed_batches(self._groups, self._batch_size, drop_last, seed, epoch)

    def _describe(self) -> str:
        shape = f"batch_size={self._batch_size} drop_last={not self._keeps_all}"
        return f"{super()._describe()} {shape} keys={_checksum(self._groups)}"


def _labels_of(source: Any, sampler: str) -> Indices:
    if isinstance(source, Records):  # numpy would read every record and take it for a label.
        raise TypeError(f"Records have no labels; give {sampler} a Dataset of the same files")
    labels = np.asarray(getattr(source, "labels", source))
    if labels.ndim != 1 or not len(labels):
        raise ValueError(f"{sampler} needs a dataset with records, or a label for each record")
    if labels.dtype.kind not in "iub":
        labels = np.unique(labels, return_inverse=True)[1]
    return require_labels(labels.astype(np.int64), sampler)


def _checksum(numbers: Indices) -> str:
    return f"{zlib.crc32(numbers.astype('<i8').data):08x}"


def _length_of(source: Sized | int) -> int:
    return len(source) if isinstance(source, Sized) else integer("source", source, 0, 2**62)


def _count(num_samples: int | None, default: int) -> int:
    return default if num_samples is None else integer("num_samples", num_samples, 1, 2**62)


def __dir__() -> list[str]:
    return __all__
