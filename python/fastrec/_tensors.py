"""PyTorch's tensors and numpy's arrays over the same memory."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: numpy has no bfloat16, so arrays of it have this type until they become tensors.
BFLOAT16 = np.dtype([("bfloat16", "<u2")])


def is_numeric(dtype: np.dtype[Any]) -> bool:
    """Whether a tensor can hold what an array of this type does."""
    return dtype.kind in "biufc" or dtype == BFLOAT16


def tensor_of(array: NDArray[Any]) -> Any:
    """If the array's memory is that of a tensor, the result shares that tensor's storage.

    Only then can PyTorch keep page-locked memory from being reused while a device still reads it.
    """
    torch = sys.modules["torch"]
    if array.dtype == BFLOAT16:
        tensor = torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    else:
        tensor = torch.from_numpy(array)
    owner: Any = array.base
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if not (isinstance(owner, torch.Tensor) and array.size):
        return tensor
    storage = owner.untyped_storage()
    offset, misalignment = divmod(tensor.data_ptr() - storage.data_ptr(), array.itemsize)
    if misalignment:
        return tensor.clone()
    return tensor.new_empty(0).set_(storage, offset, tensor.shape, tensor.stride())


def array_of(value: Any) -> NDArray[Any]:
    """As `np.asarray`, which refuses a tensor of bfloat16."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor) and value.dtype == torch.bfloat16:
        return np.asarray(value.view(torch.int16)).view(BFLOAT16)
    return np.asarray(value)


def widened(array: NDArray[Any]) -> NDArray[Any]:
    """An array of bfloat16 as float32, and any other as it is."""
    if array.dtype != BFLOAT16:
        return array
    return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def narrowed(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """As `astype`, and with PyTorch's rounding for bfloat16."""
    return array_of(tensor_of(array).bfloat16()) if dtype == BFLOAT16 else array.astype(dtype)


def no_bfloat16(what: str = "the images") -> ValueError:
    return ValueError(
        f"numpy has no bfloat16, so it cannot hold {what}. Only tensors can: use a Loader with "
        'output="torch", and if it has a map, a collate_fn or a Python step, make the images '
        "tensors with torchvision's ToImage and ToDtype"
    )
