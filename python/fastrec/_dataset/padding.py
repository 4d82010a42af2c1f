"""Batches of images that differ in size: as lists, or padded to the largest."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import MismatchError
from .._indices import Indices
from .._tensors import array_of, tensor_of
from ..transforms._scene import is_tensor
from .collating import Collator
from .stacking import PLAIN, Stacking

PIXEL_MASK = "pixel_mask"


@dataclasses.dataclass(frozen=True)
class Padding:
    """What `PadToLargest` does to the samples of one dataset."""

    multiple: int
    channels_first: bool
    #: The name of the image, and of each mask of class ids.
    image: str
    masks: tuple[str, ...]
    mask_fill: int
    #: The names of a tuple's items.
    names: tuple[str, ...]

    def images(self, images: list[Any], stacking: Stacking) -> tuple[Any, Any]:
        """The images as one array, and the pixel mask of each."""
        if not all(getattr(it, "ndim", 0) == 3 for it in images):
            raise MismatchError("PadToLargest needs an image of three dimensions in each sample")
        is_first = self.channels_first or is_tensor(images[0])
        sides = [tuple(it.shape[1:] if is_first else it.shape[:2]) for it in images]
        largest = [
            -(-max(side) // self.multiple) * self.multiple for side in zip(*sides, strict=True)
        ]
        channels = images[0].shape[0 if is_first else 2]
        shape = (channels, *largest) if is_first else (*largest, channels)
        is_shown = stacking.full((len(images), *largest), np.dtype(np.uint8), 0)
        for mask, (height, width) in zip(is_shown, sides, strict=True):
            mask[:height, :width] = 1
        return _stacked(images, shape, 0, stacking), _like(images[0], is_shown)


def _like(model: Any, array: Any) -> Any:
    return tensor_of(array) if is_tensor(model) else array


def _stacked(arrays: list[Any], shape: tuple[int, ...], fill: int, stacking: Stacking) -> Any:
    """Each array starts at the first corner of its place."""
    batch = stacking.full((len(arrays), *shape), array_of(arrays[0]).dtype, fill)
    for place, array in zip(batch, arrays, strict=True):
        place[tuple(map(slice, array.shape))] = array_of(array)
    return _like(arrays[0], batch)


def _padded(masks: Any, sides: tuple[int, ...], stacking: Stacking) -> Any:
    """The masks of one image's objects."""
    if masks.shape[1:] == sides:
        return masks
    return _stacked([masks], (len(masks), *sides), 0, Stacking(stacking.allocate))[0]


class TargetCollator(Collator):
    """Makes a list of the images and one of the targets, as detection models take them."""

    def __init__(self, padding: Padding | None) -> None:
        self._padding = padding

    def update(self, other: Collator) -> None:
        pass

    def collate(self, samples: list[Any], records: Indices, stacking: Stacking = PLAIN) -> Any:
        are_tuples = all(isinstance(it, tuple) and len(it) == len(samples[0]) for it in samples)
        batch = [list(column) for column in zip(*samples, strict=True)] if are_tuples else []
        if self._padding is None:
            return tuple(batch) if are_tuples else samples
        if len(batch) < 2 or not all(isinstance(target, Mapping) for target in batch[1]):
            raise MismatchError("PadToLargest needs the function given to map to return a pair")
        images, pixel_masks = self._padding.images(batch[0], stacking)
        targets = [{**it, PIXEL_MASK: mask} for it, mask in zip(batch[1], pixel_masks, strict=True)]
        for target in targets:
            if "masks" in target:
                target["masks"] = _padded(target["masks"], tuple(pixel_masks.shape[1:]), stacking)
        return images, targets, *batch[2:]


class PaddingCollator(Collator):
    """Pads the pictures, and leaves the other features to `inner`."""

    def __init__(self, inner: Collator, padding: Padding) -> None:
        self._inner, self._padding = inner, padding

    def update(self, other: Collator) -> None:
        assert isinstance(other, PaddingCollator)
        self._inner.update(other._inner)

    def collate(self, samples: list[Any], records: Indices, stacking: Stacking = PLAIN) -> Any:
        padding, is_dict = self._padding, isinstance(samples[0], Mapping)
        names = padding.names or (padding.image,)

        def named(items: Any) -> dict[Any, Any]:
            keys = (names[at] if at < len(names) else at for at in range(len(items)))
            return dict(items if is_dict else zip(keys, items, strict=True))

        given = list(map(named, samples))
        images, pixel_masks = padding.images([it.get(padding.image) for it in given], stacking)
        sides, made = tuple(pixel_masks.shape[1:]), {padding.image: images}
        for name in padding.masks:
            if all(it.get(name) is not None for it in given):
                made[name] = _stacked(
                    [it[name] for it in given], sides, padding.mask_fill, stacking
                )
        if all("box_masks" in it for it in given):
            made["box_masks"] = [_padded(it["box_masks"], sides, stacking) for it in given]
        rest = self._inner.collate([it | dict.fromkeys(made) for it in given], records, stacking)
        batch = rest | made | {PIXEL_MASK: pixel_masks}
        return batch if is_dict else tuple(batch.values())
