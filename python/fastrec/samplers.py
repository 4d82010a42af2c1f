"""Orders of records, for `Loader(sampler=...)` or PyTorch's `DataLoader`.

Each gives a new order every epoch, which depends on the seed and the epoch alone. In a `Loader`,
the epoch is the loader's, and so is the seed unless one is given. Elsewhere, each iteration is the
next epoch and the seed is 0 unless one is given. After `set_epoch`, the epoch is the one last set.
"""

import abc
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np

from ._arguments import integer, seed_value
from ._dataset.cached import cached, without_cached
from ._dataset.sampling import as_weights, require_labels
from ._native import loader as _native
from ._records import Records

__all__ = ["Balanced", "Batches", "Sampler", "Sequential", "Shuffled", "Weighted"]

_BLOCK = 4096


class Sampler(abc.ABC):
    """The base of the samplers of single records."""

    def __init__(self, length: int, seed: int | None) -> None:
        self.seed = None if seed is None else seed_value(seed)
        self._length = length
        self._passes = 0
        self._set_epoch: int | None = None

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[int]:
        # A pass counts from its first item, because PyTorch's workers call `iter` twice.
        order = self._order_in(0, self._passes)
        self._passes += 1
        for start in range(0, len(self), _BLOCK):
            yield from order.between(start, min(start + _BLOCK, len(self))).tolist()

    def __repr__(self) -> str:
        return f"<fastrec.samplers.{type(self).__name__} of {len(self)}>"

    def __getstate__(self) -> dict[str, Any]:
        return without_cached(self)

    def set_epoch(self, epoch: int) -> None:
        """Give the order of `epoch` from now on."""
        self._set_epoch = integer("epoch", epoch, 0, 2**63)

    def _order_in(self, seed: int, epoch: int) -> _native.Order:
        """The order for `seed` and `epoch`. The sampler's own seed and epoch take precedence."""
        own_seed = seed if self.seed is None else self.seed
        return self._order(own_seed, epoch if self._set_epoch is None else self._set_epoch)

    @abc.abstractmethod
    def _order(self, seed: int, epoch: int) -> _native.Order: ...

    def _describe(self) -> str:
        """Names the order in a saved state, so the wording must never change."""
        seed = "" if self.seed is None else f" seed={self.seed}"
        return f"{type(self).__name__}({len(self)}){seed}"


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
        self._replacement = bool(replacement)
        super().__init__(_count(num_samples, len(self._weights)), seed)
        self._order(0, 0)  # Bad weights fail here rather than in the training loop.

    @cached
    def _table(self) -> _native.Weights:
        return _native.Weights(self._weights)

    def _order(self, seed: int, epoch: int) -> _native.Order:
        return self._table.order(len(self), self._replacement, seed, epoch)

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
        if isinstance(source, Records):  # numpy would read every record and take it for a label.
            raise TypeError("Records have no labels; give Balanced a Dataset of the same files")
        labels = np.asarray(getattr(source, "labels", source))
        if labels.ndim != 1 or not len(labels):
            raise ValueError("Balanced needs a dataset with records, or a label for each record")
        if labels.dtype.kind not in "iub":
            labels = np.unique(labels, return_inverse=True)[1]
        self._labels = require_labels(labels.astype(np.int64), "Balanced")
        super().__init__(_count(num_samples, len(labels)), seed)

    @cached
    def _table(self) -> _native.Classes:
        return _native.Classes(self._labels)

    def _order(self, seed: int, epoch: int) -> _native.Order:
        return self._table.order(len(self), True, seed, epoch)

    def _describe(self) -> str:
        return f"{super()._describe()} labels={zlib.crc32(self._labels.astype('<i8').data):08x}"


class Batches:
    """Lists of `batch_size` indices from `sampler`, for `batch_sampler=`."""

    def __init__(self, sampler: Iterable[int], batch_size: int, drop_last: bool = False) -> None:
        self.sampler = sampler
        self.batch_size = integer("batch_size", batch_size, 1)
        self.drop_last = bool(drop_last)

    def __len__(self) -> int:
        full, rest = divmod(len(self.sampler), self.batch_size)  # type: ignore[arg-type]
        return full + (rest > 0 and not self.drop_last)

    def __iter__(self) -> Iterator[list[int]]:
        indices = iter(self.sampler)
        least = self.batch_size if self.drop_last else 1
        while len(batch := list(itertools.islice(indices, self.batch_size))) >= least:
            yield batch


def _length_of(source: Sized | int) -> int:
    return len(source) if isinstance(source, Sized) else integer("source", source, 0, 2**62)


def _count(num_samples: int | None, default: int) -> int:
    return default if num_samples is None else integer("num_samples", num_samples, 1, 2**62)


def __dir__() -> list[str]:
    return __all__
