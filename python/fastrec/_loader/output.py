"""Batches as PyTorch's tensors."""

import sys
import warnings
from typing import Any

import numpy as np

from .._dataset.collating import map_leaves
from .._dataset.selection import Selection


def can_pin(output: str) -> bool:
    """Whether `pin_memory=True` can do anything. Warns if not, as PyTorch does."""
    if output == "torch":
        import torch

        if getattr(torch, "accelerator", torch.cuda).is_available():
            return True
    cause = "there is no accelerator" if output == "torch" else 'it needs output="torch"'
    warnings.warn(f"pin_memory=True has no effect: {cause}", stacklevel=3)
    return False


def with_tensors(samples: list[Any], selection: Selection | None) -> list[Any]:
    """The samples with tensors for their arrays. Single numbers stay as they are."""
    import torch

    def convert(value: Any) -> Any:
        return torch.from_numpy(value) if isinstance(value, np.ndarray) else value

    samples = [map_leaves(convert, sample, into_lists=True) for sample in samples]
    if selection is None or (tv_tensors := sys.modules.get("torchvision.tv_tensors")) is None:
        return samples
    return [_with_kinds(sample, selection, tv_tensors) for sample in samples]


def _with_kinds(sample: Any, selection: Selection, tv_tensors: Any) -> Any:
    """Among plain tensors, torchvision's transforms would move the image and leave the rest."""
    values = (
        sample if isinstance(sample, dict) else dict(zip(selection.selected(), sample, strict=True))
    )
    if selection.features is None:
        kinds = {"image": "Image", "mask": "Mask", "boxes": "BoundingBoxes"}
    else:
        kinds = {name: type(feature).__name__ for name, feature in selection.features.items()}
    kinds = {name: kinds[name] for name in values if hasattr(tv_tensors, kinds.get(name, ""))}
    images = [values[name] for name, kind in kinds.items() if kind == "Image"]
    if not 0 < len(images) < len(kinds):
        return sample

    def wrap(kind: str, value: Any, image: Any) -> Any:
        if isinstance(value, list):  # It has an item for each view.
            return [wrap(kind, *view) for view in zip(value, image, strict=True)]
        if kind == "BoundingBoxes":
            return tv_tensors.BoundingBoxes(value, format="XYXY", canvas_size=image.shape[-2:])
        return getattr(tv_tensors, kind)(value)

    values |= {name: wrap(kind, values[name], images[0]) for name, kind in kinds.items()}
    return values if isinstance(sample, dict) else tuple(values.values())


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
