"""Batches as PyTorch's tensors."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any

import numpy as np

from .._dataset.collating import map_leaves
from .._tensors import is_numeric, tensor_of
from ..transforms._scene import is_tensor


def holds_tensor(batch: Any) -> bool:
    found: list[bool] = []
    map_leaves(lambda value: found.append(is_tensor(value)), batch, into_lists=True)
    return any(found)


def to_torch(batch: Any) -> Any:
    def convert(value: Any) -> Any:
        if not (isinstance(value, np.ndarray | np.generic) and is_numeric(value.dtype)):
            return value
        array = np.asarray(value)
        # A tensor cannot share memory that is read-only or runs backwards.
        is_shareable = array.flags.writeable and min(array.strides, default=0) >= 0
        return tensor_of(array if is_shareable else array.copy())

    return map_leaves(convert, batch, into_lists=True)


def map_tensors(function: Callable[[Any], Any], batch: Any, method: str | None = None) -> Any:
    """Applies `function` to each tensor, and to each other object that has `method`.

    It also looks into the mappings and dataclasses that a `collate_fn` may return.
    """

    def inside(value: Any) -> Any:
        return map_tensors(function, value, method)

    def has_method(value: Any) -> bool:
        return callable(getattr(type(value), method or "", None))

    def leaf(value: Any) -> Any:
        if isinstance(value, str | bytes | int | type):
            return value
        if is_tensor(value) or has_method(value):
            return function(value)
        if isinstance(value, MutableMapping):
            changed = copy.copy(value)
            changed.update({key: inside(item) for key, item in value.items()})
            return changed
        if isinstance(value, Mapping):
            return {key: inside(item) for key, item in value.items()}
        if dataclasses.is_dataclass(value):
            instance = copy.copy(value)
            for field in dataclasses.fields(value):
                if hasattr(value, field.name):  # The class may be frozen.
                    object.__setattr__(instance, field.name, inside(getattr(value, field.name)))
            return instance
        return value

    return map_leaves(leaf, batch, into_lists=True, is_leaf=has_method)


def with_channels_last(batch: Any) -> Any:
    """Gives that memory format to the tensors of four dimensions that lack it."""
    import torch

    def convert(tensor: Any) -> Any:
        is_images = tensor.ndim == 4 and tensor.layout == torch.strided
        return tensor.to(memory_format=torch.channels_last) if is_images else tensor

    return map_tensors(convert, batch)
