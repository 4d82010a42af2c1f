"""From the many ways to name records to one array of their numbers."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._text import quoted

Indices = NDArray[np.int64]


def out_of_range(index: int, length: int) -> IndexError:
    return IndexError(f"index {index} is out of range for {length} records")


def is_one_index(key: Any) -> bool:
    """An array has `__index__` too, whatever its shape."""
    return (
        hasattr(key, "__index__")
        and not isinstance(key, (bool, np.bool_))
        and getattr(key, "ndim", 0) == 0
    )


def as_indices(key: Any, length: int) -> Indices:
    """A new array of numbers in `range(length)`, from a slice, integers or a boolean mask."""
    if isinstance(key, slice):
        return np.arange(*key.indices(length), dtype=np.int64)
    if isinstance(key, Set | Mapping):
        raise TypeError(f"indices must have an order, unlike a {type(key).__name__}; use sorted()")
    given = as_vector(key)
    if given.dtype != np.bool_:
        return within(given, length)
    if len(given) != length:
        raise IndexError(f"the mask has {len(given)} values but there are {length} records")
    return np.flatnonzero(given).astype(np.int64, copy=False)


def as_vector(values: Any) -> NDArray[Any]:
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        hint = "; `Dataset.column` reads one feature" if isinstance(values, str) else ""
        raise TypeError(f"indices must be integers, a slice or a mask, not {quoted(values)}{hint}")
    is_array = isinstance(values, list) or hasattr(values, "__array__")
    vector = np.asarray(values if is_array else list(values))
    if vector.ndim != 1:
        raise TypeError(f"indices must be one-dimensional, not of shape {vector.shape}")
    return vector


def within(given: NDArray[Any], length: int) -> Indices:
    """A copy of `given` in which negative indices count from the end."""
    if not len(given):
        return np.empty(0, np.int64)
    is_huge = given.dtype == object and all(isinstance(index, int) for index in given)
    if given.dtype.kind not in "iu" and not is_huge:
        raise TypeError(f"indices must be integers, not {given.dtype}")
    low, high = int(given.min()), int(given.max())
    if low < -length or high >= length:
        raise out_of_range(high if high >= length else low, length)
    indices = given.astype(np.int64)
    if low < 0:
        indices[indices < 0] += length
    return indices
