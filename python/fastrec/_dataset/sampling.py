"""Choosing records at random."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import seed_value
from .._indices import Indices
from .._native import loader as _native
from .._text import quoted


def as_weights(weights: Any) -> NDArray[np.float64]:
    try:
        array = np.array(weights.tolist() if hasattr(weights, "detach") else weights, np.float64)
    except ValueError:
        raise ValueError(f"weights must be numbers, not {quoted(weights)}") from None
    if array.ndim != 1:
        raise ValueError(f"weights must hold one number for each record, not shape {array.shape}")
    return array


def require_labels(labels: Indices, purpose: str) -> Indices:
    if len(labels) and labels.max() == labels.min() == -1:
        raise ValueError(f"{purpose} needs labels, and these records have none")
    return labels


def seed_or_entropy(seed: int | None) -> int:
    # From the system rather than from a generator, which forked workers would share.
    return int.from_bytes(os.urandom(8)) if seed is None else seed_value(seed)


def draw(count: int, length: int, seed: int, replace: bool, weights: Any) -> Indices:
    if weights is None:
        order = (_native.Order.uniform if replace else _native.Order.shuffled)(length, seed, 0)
    elif len(weights := as_weights(weights)) == length:
        order = _native.Weights(weights).order(count, replace, seed, 0)
    else:
        raise ValueError(f"weights has {len(weights)} values but there are {length} records")
    return order.between(0, count)


def draw_balanced(count: int, classes: _native.Classes, seed: int, replace: bool) -> Indices:
    if not replace and count > classes.balanced_limit():
        raise ValueError(
            f"the smallest class has too few records for a balanced sample of {count}; take at "
            f"most {classes.balanced_limit()}, or pass replace=True to repeat its records"
        )
    return classes.order(count, replace, seed, 0).between(0, count)
