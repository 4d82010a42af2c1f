"""Page-locked memory from PyTorch's allocator, and the copies from it to a device.

That allocator reuses memory once its tensors are gone and the copies from them have finished. So
each batch has memory of its own, which fastrec neither keeps nor fills again.
"""

import contextlib
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._text import quoted
from ..transforms._scene import is_tensor
from .output import map_tensors


def checked_device(device: Any) -> Any:
    """A `torch.device` of a kind that this process can use."""
    import torch

    if isinstance(device, bool) or not isinstance(device, str | int | torch.device):
        raise TypeError(
            f'device must be a torch.device or a name like "cuda", not {quoted(device)}'
        )
    try:
        checked = torch.device(device)
    except RuntimeError as error:
        raise ValueError(f"device={quoted(device)} is refused by PyTorch: {error}") from None
    module: Any = getattr(torch, checked.type, None)
    if hasattr(module, "is_available") and not module.is_available():
        raise ValueError(f"device={quoted(device)} is not available to PyTorch in this process")
    return checked


def should_pin(pin_memory: bool, device: Any, gives_tensors: bool) -> bool:
    """Whether batches go in page-locked memory. Warns if that is asked in vain, as PyTorch does."""
    if not pin_memory and device is None:
        return False
    accelerator = _accelerator() if gives_tensors else None
    # PyTorch's page-locked memory does not work with MPS.
    if accelerator not in (None, "mps"):
        return pin_memory or device.type == accelerator
    if pin_memory:
        cause = "MPS does not support it" if accelerator else "there is no accelerator"
        cause = cause if gives_tensors else 'it needs output="torch"'
        warnings.warn(f"pin_memory=True has no effect: {cause}", stacklevel=3)
    return False


def _accelerator() -> str | None:
    import torch

    if not hasattr(torch, "accelerator"):  # It came with PyTorch 2.6.
        return "cuda" if torch.cuda.is_available() else None
    return (
        torch.accelerator.current_accelerator().type if torch.accelerator.is_available() else None
    )


class PageLocked:
    """Is made in the caller's thread, and may be used in any."""

    def __init__(self, device: Any) -> None:
        import torch

        self._torch, kind = torch, _accelerator() or ""
        self._module: Any = getattr(torch, kind, None)
        # A new thread starts on device 0, where every rank would then make a context of its own.
        self._index = device.index if device is not None and device.type == kind else None
        if self._index is None and (current := getattr(self._module, "current_device", None)):
            self._index = current()

    def allocate(self, size: int) -> NDArray[np.uint8]:
        """Bytes with arbitrary content. `tensor_of` gives views of the tensor that owns them."""
        torch = self._torch
        with self._on_device():
            tensor = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)
        array: NDArray[np.uint8] = tensor.numpy()
        return array

    def pinned(self, batch: Any) -> Any:
        """Copies only the tensors that are not in page-locked memory yet."""
        with self._on_device():
            return map_tensors(_pinned, batch, "pin_memory")

    def _on_device(self) -> Any:
        guard = getattr(self._module, "device", None)
        return guard(self._index) if guard and self._index is not None else contextlib.nullcontext()


def _pinned(value: Any) -> Any:
    if not is_tensor(value):
        return value.pin_memory()
    if not (value.is_cpu and value.numel()) or value.is_pinned():
        return value
    pinned = value.pin_memory()
    # The classes of torchvision survive `to`, but not `pin_memory`.
    if type(pinned) is not type(value) and type(value).__module__.startswith("torchvision."):
        return sys.modules["torchvision.tv_tensors"].wrap(pinned, like=value)
    return pinned


def to_device(batch: Any, device: Any, is_pinned: bool) -> Any:
    """Queues the copies on the caller's current stream, before the work that will read them."""

    def move(value: Any) -> Any:
        if not is_tensor(value):
            return value.to(device)
        # From any other memory, or to the CPU, nothing would wait for the copy to end.
        return value.to(device, non_blocking=is_pinned and value.is_cpu)

    return map_tensors(move, batch, "to")
