"""What to draw for a sample that has been through a loader's transforms and functions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._dataset.base import BaseDataset
from .._dataset.mapping import Pick
from .._dataset.selection import IS_BGR, SHAPES, Selection
from .._errors import Error
from .._tensors import array_of, widened
from ..features import Image, Mask
from ..transforms._boxes import to_corners
from ..transforms._output import Form
from .tiles import Tile, boxes_of, is_picture, title_of, to_image

#: A class is named in a mixed label's title if it has at least this share.
_LEAST_SHARE = 0.005


def loaded_tiles(
    dataset: BaseDataset, index: int, sample: Any, forms: Sequence[Form]
) -> Iterator[Tile]:
    """A tile for each view of `sample`. `forms` says how each view's levels were converted."""
    named = dict(_leaves(sample, _tuple_names(dataset), ()))
    if dataset._detection and "labels" in named:
        named["box_labels"] = np.asarray(named.pop("labels")) - dataset._detection.shift
        named |= {f"box_{it}": named.pop(it) for it in ("masks", "keypoints") if it in named}
    declared, stored = dataset._selection.declared, _stored_pictures(dataset, index)
    mask_names = ["mask", *(name for name, it in declared.items() if isinstance(it, Mask))]
    for number, form in enumerate(forms):
        values = {name: _in_view(value, number, len(forms)) for name, value in named.items()}
        image_name, pixels = _find_image(values, [*mask_names, *SHAPES], form, stored)
        others = (it for it in stored if it != image_name and it in values)
        beside = [_levels(name, values[name], form, stored) for name in others]
        if getattr(values.get(boxes := dataset._selection.boxes_name()), "ndim", 0) == 2:
            values[boxes] = to_corners(values[boxes], form.box_format)
        if _is_bgr(dataset, index, image_name):
            pixels, beside = pixels[..., ::-1], [it[..., ::-1] for it in beside if it is not None]
        # An item of a tuple that a function has made has only its place for a name.
        unnamed = [name for name in values if isinstance(name, tuple) and name != image_name]
        masks = (values[name] for name in (*mask_names, *unnamed) if name in values)
        mask = next((it for it in masks if np.shape(it)[-2:] == pixels.shape[:2]), None)
        numbers = (values[name] for name in unnamed if np.shape(values[name]) == ())
        yield Tile(
            image=to_image(pixels),
            title=_title(values.get("label", next(numbers, None)), dataset.classes),
            subtitle=f"#{index} view {number}" if len(forms) > 1 else f"#{index}",
            mask=None if mask is None else mask.reshape(-1, *pixels.shape[:2])[0],
            boxes=boxes_of(dataset, values),
            beside=[to_image(it) for it in beside if it is not None],
        )


def _tuple_names(dataset: BaseDataset) -> tuple[str, ...]:
    chain = dataset._functions.chain
    if dataset._detection:
        return ()
    if not chain:
        return dataset._tuple_names() or ()
    return chain[-1].names if isinstance(chain[-1], Pick) else ()


def _leaves(value: Any, names: Sequence[str], place: tuple[int, ...]) -> Iterator[tuple[Any, Any]]:
    """Each value in nested dicts and tuples, under its key, its name or else its place."""
    if isinstance(value, Mapping):
        yield from value.items()
    elif names:
        yield from zip(names, value, strict=True)
    elif isinstance(value, tuple):
        for at, item in enumerate(value):
            yield from _leaves(item, (), (*place, at))
    else:
        yield place, value


def _in_view(value: Any, number: int, views: int) -> Any:
    if isinstance(value, list) and len(value) == views:
        value = value[number]
    is_array = hasattr(value, "__array__") or hasattr(value, "__array_interface__")
    return widened(array_of(value)) if is_array else None if isinstance(value, list) else value


def _stored_pictures(dataset: BaseDataset, index: int) -> dict[str, Any]:
    """The record's images before any transform."""
    selection = dataset._selection.whole()
    record = int(dataset._to_records(np.array([index]))[0])
    sample = (
        replace(selection, names=tuple(selection.images())).reader(dataset._source).sample(record)
    )
    return {name: it for name, it in sample.items() if np.ndim(it) == 3}


def _find_image(
    values: Mapping[Any, Any], mask_names: Sequence[str], form: Form, stored: Mapping[str, Any]
) -> tuple[Any, NDArray[Any]]:
    """The name of the sample's image, and its levels."""
    for name in ("image", *values):
        if (
            name not in mask_names
            and (it := _levels(name, values.get(name), form, stored)) is not None
        ):
            return name, it
    raise Error(f"the loader's samples hold no image, only {', '.join(map(repr, values))}")


def _levels(name: Any, pixels: Any, form: Form, stored: Mapping[str, Any]) -> NDArray[Any] | None:
    """A picture with its channels last, and in 8 bits again if it had them."""
    if not isinstance(pixels, np.ndarray):
        return None
    first = next(iter(stored.values()), np.zeros((1, 1, 3), np.uint8))
    own = stored.get(name, first)
    # A function may have moved the channels, so the recipe decides only where sizes cannot.
    channels = (1, 3, own.shape[2])
    may_be_first = pixels.ndim == 3 and len(pixels) in channels
    if may_be_first and (form.channels_first or pixels.shape[2] not in channels):
        pixels = pixels.transpose(1, 2, 0)
    if not is_picture(pixels):
        return None
    if pixels.dtype.kind == "f" and form.dtype != "uint8" and own.dtype == first.dtype == np.uint8:
        levels = (np.atleast_3d(pixels) * np.array(form.std) + form.mean) * form.divisor
        pixels = np.nan_to_num(levels).round().clip(0, 255).astype(np.uint8)
    return np.asarray(pixels)


def _is_bgr(dataset: BaseDataset, index: int, name: Any) -> bool:
    declared = dataset._selection.features
    if declared is not None:
        images = [it for it in declared.values() if isinstance(it, Image)]
        feature = declared.get(name, images[0] if images else None)
        return isinstance(feature, Image) and feature.color == "bgr"
    reader = Selection(None, (IS_BGR,)).reader(dataset._source)
    return bool(reader.sample(int(dataset._to_records(np.array([index]))[0])).get(IS_BGR))


def _title(label: Any, classes: Sequence[str]) -> str:
    if np.ndim(label) != 1 or len(label) == 1:
        return title_of(label, None, classes)
    shares = [(at, label[at]) for at in np.argsort(-label)[:2] if label[at] >= _LEAST_SHARE]
    return ", ".join(
        f"{share:.0%} {classes[at] if at < len(classes) else at}" for at, share in shares
    )
