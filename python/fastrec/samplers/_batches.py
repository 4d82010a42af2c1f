"""The samplers of lists of records."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._arguments import flag, integer
from .._dataset.base import BaseDataset
from .._dataset.splitting import number_groups
from .._records import Records
from . import _batch_orders as orders
from ._base import BatchSampler, checksum, labels_of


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


class ClassBatches(BatchSampler):
    """Batches of `per_class` records from each of `classes` distinct classes, for `batch_sampler=`.

    `source` is a dataset or an array of labels. Each batch is drawn anew, and an epoch has as many
    as the labelled records would fill. A class with too few records repeats them.
    """

    def __init__(
        self, source: Any, classes: int, per_class: int, *, seed: int | None = None
    ) -> None:
        labels = labels_of(source, "ClassBatches")
        self._classes = integer("classes", classes, 1)
        self._per_class = integer("per_class", per_class, 1, 2**31)
        is_labelled = labels != -1
        found, groups = np.unique(labels[is_labelled], return_inverse=True)
        if self._classes > len(found):
            raise ValueError(f"classes is {classes}, but the records have only {len(found)}")
        self._groups = np.full(len(labels), -1)
        self._groups[is_labelled] = groups
        super().__init__(max(1, len(groups) // (self._classes * self._per_class)), seed)

    def _batches(self, seed: int, epoch: int) -> orders.BatchOrder:
        shape = (self._classes, self._per_class, len(self))
        return orders.class_batches(self._groups, *shape, seed, epoch)

    def _describe(self) -> str:
        shape = f"classes={self._classes} per_class={self._per_class}"
        return f"{super()._describe()} {shape} labels={checksum(self._groups)}"


class Bucketed(BatchSampler):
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
        counts = orders.bucket_batch_counts(self._groups, self._batch_size, not self._keeps_all)
        if len(self._groups) and not counts.any():
            raise ValueError(f"no key has {batch_size} records, so drop_last would leave no batch")
        super().__init__(int(counts.sum()), seed)

    def _batches(self, seed: int, epoch: int) -> orders.BatchOrder:
        drop_last = not self._keeps_all
        return orders.bucketed_batches(self._groups, self._batch_size, drop_last, seed, epoch)

    def _describe(self) -> str:
        shape = f"batch_size={self._batch_size} drop_last={not self._keeps_all}"
        return f"{super()._describe()} {shape} keys={checksum(self._groups)}"
