"""The base classes of the samplers."""

import abc
import itertools
import zlib
from collections.abc import Iterator
from typing import Any, Protocol, Self

import numpy as np

from .._arguments import integer, seed_value
from .._dataset.attributes import Unassignable
from .._dataset.cached import without_cached
from .._dataset.sampling import require_labels
from .._indices import Indices
from .._records import Records
from . import _batch_orders as orders

_BLOCK = 4096


class Order(Protocol):
    def between(self, start: int, stop: int) -> Indices:
        """The indices at these positions."""


class Seeded(Unassignable):
    """What samplers of records and of batches share: a length, a seed and an epoch."""

    _instead = "call set_epoch, or make a new sampler"
    seed: int | None = None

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


class Sampler(Seeded, abc.ABC):
    """The base of the samplers of single records."""

    def __iter__(self) -> Iterator[int]:
        yield from listed(self._snapshot()._order(*self._next_pass()), len(self))

    @abc.abstractmethod
    def _order(self, seed: int, epoch: int) -> Order: ...


class BatchSampler(Seeded, abc.ABC):
    """The base of the samplers that choose whole batches."""

    #: Whether ranks must get every batch's records, rather than leave out the last few batches.
    _keeps_all = False

    def __iter__(self) -> Iterator[list[int]]:
        indices, bounds = self._batches(*self._next_pass())
        for start, stop in itertools.pairwise(bounds.tolist()):
            yield indices[start:stop].tolist()

    @abc.abstractmethod
    def _batches(self, seed: int, epoch: int) -> orders.BatchOrder: ...


def listed(order: Order, length: int) -> Iterator[int]:
    spans = ((start, min(start + _BLOCK, length)) for start in range(0, length, _BLOCK))
    return itertools.chain.from_iterable(order.between(*span).tolist() for span in spans)


def labels_of(source: Any, sampler: str) -> Indices:
    if isinstance(source, Records):  # numpy would read every record and take it for a label.
        raise TypeError(f"Records have no labels; give {sampler} a Dataset of the same files")
    labels = np.asarray(getattr(source, "labels", source))
    if labels.ndim != 1 or not len(labels):
        raise ValueError(f"{sampler} needs a dataset with records, or a label for each record")
    if labels.dtype.kind not in "iub":
        labels = np.unique(labels, return_inverse=True)[1]
    return require_labels(labels.astype(np.int64), sampler)


def checksum(numbers: Indices) -> str:
    return f"{zlib.crc32(numbers.astype('<i8').data):08x}"
