"""PyTorch's `Subset` and `ConcatDataset` of our datasets."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._adapters.translating import path_of
from .._dataset.base import BaseDataset
from .._indices import Indices, as_vector, within
from .._records import Records


class Concatenation:
    """Several datasets in a row, each with its own transforms and labels, as in PyTorch.

    Args:
        numbers: For each sample, its place among the samples of all `parts`.
    """

    def __init__(self, parts: list[BaseDataset], numbers: Indices) -> None:
        self.parts, self._numbers = parts, numbers
        self._starts = np.cumsum([0, *map(len, parts)])
        first = parts[0]
        for part in parts:
            if (part._selection.names, part._functions) != (
                first._selection.names,
                first._functions,
            ):
                raise ValueError("the datasets of a ConcatDataset must have one to_tuple and map")

    def __len__(self) -> int:
        return len(self._numbers)

    def __repr__(self) -> str:
        return f"{len(self):,} samples of {len(self.parts)} datasets"

    @property
    def _id(self) -> str:
        ids = "".join(part._id for part in self.parts).encode()
        return hashlib.sha256(ids + self._numbers.astype("<i8").tobytes()).hexdigest()[:32]

    def runs(self, indices: Indices) -> Iterator[tuple[int, int, Indices]]:
        """Each stretch of `indices` in one part: its start, that part, and its indices there."""
        numbers = self._numbers[indices]
        parts = self._starts.searchsorted(numbers, "right") - 1
        starts = np.flatnonzero(np.diff(parts, prepend=-1)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(indices)], strict=True):
            yield start, int(parts[start]), numbers[start:stop] - self._starts[parts[start]]


def resolved(given: Any) -> BaseDataset | Records | Concatenation:
    """What a loader's dataset is at this moment."""
    if isinstance(given, Records):
        return given
    if isinstance(given, BaseDataset):
        return _checked(given)
    parts, numbers = _flattened(given)
    return parts[0].subset(numbers) if len(parts) == 1 else Concatenation(parts, numbers)


def _checked(dataset: BaseDataset) -> BaseDataset:
    if getattr(dataset, "_has_own_items", False):
        raise TypeError(
            f"a Loader would not call the __getitem__ of {type(dataset).__name__}; use PyTorch's "
            "DataLoader, or get the same items with map and with_index"
        )
    return dataset


def _flattened(given: Any) -> tuple[list[BaseDataset], Indices]:
    if isinstance(given, BaseDataset):
        return [_checked(given)], np.arange(len(given), dtype=np.int64)
    kind = path_of(type(given))
    if kind == "torch.utils.data.dataset.Subset":
        parts, numbers = _flattened(given.dataset)
        return parts, numbers[within(as_vector(given.indices), len(numbers))]
    if kind != "torch.utils.data.dataset.ConcatDataset":
        raise TypeError(
            "dataset must be a fastrec.Dataset or Records, or PyTorch's Subset or ConcatDataset of "
            f"fastrec's datasets, not {type(given).__name__}"
        )
    parts, pieces = [], []
    for own, numbers in map(_flattened, given.datasets):
        pieces.append(numbers + sum(map(len, parts)))
        parts += own
    return parts, np.concatenate(pieces)
