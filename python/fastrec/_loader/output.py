"""Batches as PyTorch's tensors."""

import warnings
from typing import Any

import numpy as np

from .._dataset.collating import map_leaves
from ..transforms._scene import is_tensor


def can_pin(gives_tensors: bool) -> bool:
    """Whether `pin_memory=True` can do anything. Warns if not, as PyTorch does."""
    if gives_tensors:
        import torch

        if getattr(torch, "accelerator", torch.cuda).is_available():
            return True
    cause = "there is no accelerator" if gives_tensors else 'it needs output="torch"'
    warnings.warn(f"pin_memory=True has no effect: {cause}", stacklevel=3)
    return False


def holds_tensor(batch: Any) -> bool:
    found: list[bool] = []
    map_leaves(lambda value: found.append(is_tensor(value)), batch, into_lists=True)
    return any(found)


def to_torch(batch: Any, pin: bool) -> Any:
    import torch

    def convert(value: Any) -> Any:
        if type(value) is np.ndarray and value.flags.carray and value.dtype.kind in "biufc":
            value = torch.from_numpy(value)
        elif isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
            array = np.asarray(value)
            # A tensor cannot share memory that is read-only or runs backwards.
            is_shareable = array.flags.writeable and min(array.strides, default=0) >= 0
            value = torch.from_numpy(array if is_shareable else array.copy())
        return value.pin_memory() if pin and torch.is_tensor(value) else value

    return map_leaves(convert, batch, into_lists=True)
