"""Dividing a dataset's records into parts."""

import math
import numbers
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from .._indices import Indices
from .._native import loader as _native
from .._text import quoted


def part_sizes(sizes: tuple[Any, ...], length: int) -> list[int]:
    """Numbers of records that add up to `length`, from fractions or from such numbers."""
    if not sizes or not all(isinstance(size, numbers.Real) for size in sizes):
        raise TypeError(
            f"split takes the size of each part, as in split(0.8, 0.2), not {quoted(sizes)}"
        )
    if not all(size >= 0 for size in sizes):
        raise ValueError(f"the sizes of the parts must not be negative: {quoted(sizes)}")
    if all(isinstance(size, numbers.Integral) for size in sizes) and sum(sizes) == length:
        return [int(size) for size in sizes]
    if not math.isclose(sum(sizes), 1, abs_tol=1e-6):
        raise ValueError(
            f"the sizes {sizes} must be fractions that add up to 1, or numbers of records that add "
            f"up to {length}"
        )
    shares = np.array(sizes, dtype=np.float64) / sum(sizes) * length
    counts = np.floor(shares).astype(np.int64)
    by_remainder = np.argsort(counts - shares, kind="stable")
    counts[by_remainder[: length - counts.sum()]] += 1
    return list(map(int, counts))


def split_indices(
    targets: list[int], seed: int, labels: Indices | None, groups: Indices | None
) -> list[Indices]:
    length = sum(targets)
    strata = np.zeros(length, np.int64) if labels is None else labels
    if groups is None:
        parts = _native.split(np.ones(length, np.int64), strata, targets, seed)
    else:
        _, first_members, sizes = np.unique(groups, return_index=True, return_counts=True)
        if len(sizes) < (wanted := np.count_nonzero(targets)):
            raise ValueError(f"cannot make {wanted} parts out of {len(sizes)} group(s)")
        parts = _native.split(sizes, strata[first_members], targets, seed)[groups]
    return [np.flatnonzero(parts == part) for part in range(len(targets))]


def number_groups(name: str, values: Any, length: int | None = None) -> Indices:
    """Numbers the distinct values of the argument `name` in order of appearance."""
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise TypeError(
            f"{name} must hold a value for each record, in their order, not be a "
            f"{type(values).__name__}"
        )
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biufSU":
        _, firsts, by_value = np.unique(values, return_index=True, return_inverse=True)
        groups = np.argsort(np.argsort(firsts))[by_value].astype(np.int64)
    else:
        items = values.tolist() if hasattr(values, "tolist") else list(values)
        keys = items if set(map(type, items)) <= {int, str, bytes} else map(_group_key, items)
        numbers: dict[Any, int] = {}
        groups = np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)
    if length is not None and len(groups) != length:
        raise ValueError(f"{name} has {len(groups)} values but there are {length} records")
    return groups


def number_strata(values: Any, length: int) -> Indices:
    """Numbers keep their order, so that rare values are shared out among their neighbours."""
    if isinstance(values, np.ndarray) and values.shape == (length,) and values.dtype.kind in "biuf":
        return np.unique(values, return_inverse=True)[1].astype(np.int64)
    return number_groups("stratify", values, length)


def _group_key(group: Any) -> Any:
    """A key that hashes by value. A tensor hashes by its address, and a list cannot be hashed."""
    group = group.tolist() if hasattr(group, "tolist") else group
    if isinstance(group, list | tuple):
        return tuple(map(_group_key, group))
    # NaN does not equal itself, so it is replaced by None, which also means no group.
    return None if isinstance(group, float) and math.isnan(group) else group
