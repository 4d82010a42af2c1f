"""The samplers of single records."""

import copy
import zlib
from collections.abc import Sized
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._arguments import flag, integer
from .._dataset.cached import cached
from .._dataset.sampling import as_weights
from .._native import loader as _native
from ._base import Sampler, checksum, labels_of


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
        crc = zlib.crc32(self._weights.astype("<f8").data)
        return f"{super()._describe()} weights={crc:08x} replacement={self._replacement}"


class Balanced(Sampler):
    """`num_samples` records, by default as many as there are, taken from the classes in turn.

    `source` is a dataset or an array of labels. A class repeats no record until it has given all.
    """

    def __init__(
        self, source: Any, num_samples: int | None = None, *, seed: int | None = None
    ) -> None:
        self._labels = labels_of(source, "Balanced")
        super().__init__(_count(num_samples, len(self._labels)), seed)

    @cached
    def _table(self) -> _native.Classes:
        return _native.Classes(self._labels)

    def _order(self, seed: int, epoch: int) -> _native.Order:
        return self._table.order(len(self), True, seed, epoch)

    def _describe(self) -> str:
        return f"{super()._describe()} labels={checksum(self._labels)}"


def _length_of(source: Sized | int) -> int:
    return len(source) if isinstance(source, Sized) else integer("source", source, 0, 2**62)


def _count(num_samples: int | None, default: int) -> int:
    return default if num_samples is None else integer("num_samples", num_samples, 1, 2**62)
