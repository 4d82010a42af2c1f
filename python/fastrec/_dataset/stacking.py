"""The memory of the batches that Python stacks."""

import dataclasses
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._tensors import BFLOAT16, array_of, is_numeric, tensor_of
from ..transforms._scene import is_tensor


@dataclasses.dataclass(frozen=True)
class Stacking:
    """Writes a batch once, into the memory and with the strides that it is delivered with."""

    #: Gives that many bytes. With None, numpy does.
    allocate: Callable[[int], NDArray[np.uint8]] | None = None
    #: Whether arrays of four dimensions get PyTorch's memory format of that name.
    channels_last: bool = False

    def full(self, shape: tuple[int, ...], dtype: np.dtype[Any], fill: int) -> NDArray[Any]:
        batch = self._new(shape, dtype, np.zeros)
        if fill or self.allocate:
            _plain(batch).fill(fill)
        return batch

    def stack(self, arrays: list[Any]) -> Any:
        """`arrays` have one shape."""
        first = arrays[0]
        if not (self != PLAIN and all(_is_like(it, first) for it in arrays)):
            return sys.modules["torch"].stack(arrays) if is_tensor(first) else np.stack(arrays)
        batch = self._new((len(arrays), *first.shape), array_of(first).dtype, np.empty)
        for place, array in zip(_plain(batch)[:, None], map(array_of, arrays), strict=True):
            _copy(_plain(array)[None], place)
        return tensor_of(batch) if is_tensor(first) else batch

    def _new(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], make: Callable[..., NDArray[Any]]
    ) -> NDArray[Any]:
        is_permuted = self.channels_last and len(shape) == 4
        stored = (shape[0], *shape[2:], shape[1]) if is_permuted else shape
        if self.allocate and (size := math.prod(shape) * dtype.itemsize):
            batch = self.allocate(size).view(dtype).reshape(stored)
        else:
            batch = make(stored, dtype)
        return batch.transpose(0, 3, 1, 2) if is_permuted else batch


PLAIN = Stacking()
#: The types of tensors that `array_of` takes.
_NUMBERS = ("bool", "int", "uint", "float16", "float32", "float64", "bfloat16")


def _is_like(value: Any, first: Any) -> bool:
    """Whether `value` is ordinary memory that holds numbers of the first's type."""
    if type(value) is np.ndarray:
        is_number = is_numeric(value.dtype) and value.dtype.isnative
        return type(first) is np.ndarray and value.dtype == first.dtype and is_number
    if not (is_tensor(value) and is_tensor(first) and value.dtype == first.dtype):
        return False
    is_plain = value.is_cpu and value.layout == sys.modules["torch"].strided
    is_number = str(value.dtype).removeprefix("torch.").startswith(_NUMBERS)
    return bool(is_plain and is_number and not value.requires_grad)


def _copy(source: NDArray[Any], place: NDArray[Any]) -> None:
    """Both have a first axis of one item."""
    is_interleaving = place.ndim == 4 and source.strides[3] < place.strides[3]
    if is_interleaving and place.shape[1] <= 4:
        # numpy would start its inner loop anew for the few channels of each pixel.
        for channel in range(place.shape[1]):
            place[:, channel] = source[:, channel]
    else:
        place[:] = source


def _plain(array: NDArray[Any]) -> NDArray[Any]:
    """numpy copies integers far faster than structures."""
    return array.view(np.uint16) if array.dtype == BFLOAT16 else array
