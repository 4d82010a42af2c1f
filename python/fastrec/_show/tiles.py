"""What to draw for one record."""

import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._dataset.base import BaseDataset
from .._dataset.selection import IS_BGR, SHAPES
from .._errors import Error
from .._example import decode_sequence_example
from .._layouts import keys_of
from .._native.image import format_names
from .._text import printable

_PIXELS_KEY = re.compile("im(a)?g|pixel", re.IGNORECASE)
_LABEL_KEY = re.compile("label|class", re.IGNORECASE)
_MOST_BANDS = 64
(_BOX_NAMES,) = keys_of("box_names")


@dataclass(frozen=True)
class Box:
    corners: Sequence[float]
    label: int
    name: str
    mask: NDArray[Any] | None = None
    #: The x, y and visibility of each key point.
    points: NDArray[Any] | None = None


@dataclass(frozen=True)
class Tile:
    image: Image.Image
    title: str
    subtitle: str
    mask: NDArray[Any] | None = None
    boxes: list[Box] = field(default_factory=list)
    #: The record's other pictures.
    beside: list[Image.Image] = field(default_factory=list)


def read_tile(dataset: BaseDataset, index: int) -> Tile:
    record, selection = int(dataset._to_records(np.array([index]))[0]), dataset._selection.whole()
    if selection.features is None:
        selection = replace(selection, names=(*selection.selected(), *SHAPES, IS_BGR))
    sample = selection.reader(dataset._source).sample(record)
    if sample.pop(IS_BGR, False):
        in_color = (it for it in selection.images() if np.shape(sample.get(it))[2:] == (3,))
        sample |= {name: sample[name][..., ::-1] for name in in_color}
    pictures = [it for key, it in sample.items() if key not in ("mask", *SHAPES) and is_picture(it)]
    if not pictures:
        return _guess_tile(_stored_features(dataset, index), index)
    pixels = sample["image"] if is_picture(sample.get("image")) else pictures[0]
    return Tile(
        image=to_image(pixels),
        title=title_of(sample.get("label"), sample.get("class_name"), dataset.classes),
        subtitle=f"#{index} {_text(sample.get('path') or '').rpartition('/')[2]}",
        mask=sample["mask"] if is_picture(sample.get("mask")) else None,
        boxes=boxes_of(dataset, sample, index),
        beside=[
            to_image(it)
            for it in map(sample.get, selection.images())
            if it is not pixels and is_picture(it)
        ],
    )


def is_picture(value: Any) -> bool:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "buif" or not value.size:
        return False
    is_plane = value.ndim == 2 and (value.dtype.kind in "bu" or value.shape[1] > 4)
    return is_plane or (value.ndim == 3 and value.shape[2] <= _MOST_BANDS)


def to_image(pixels: Any) -> Image.Image:
    """The first band or the first three. Values that are not bytes are stretched to be seen."""
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    if pixels.dtype != np.uint8:
        values = pixels.astype(np.float64)
        known = values[np.isfinite(values)]
        known = known if known.size else np.zeros(1)
        # A few hot pixels, or a code for missing ones, must not leave all the others one shade.
        low, high = np.percentile(known, (1, 99))
        low, high = (low, high) if low < high else (known.min(), known.max())
        levels = np.nan_to_num((values - low) * 255 / (high - low or 1))
        pixels = levels.clip(0, 255).round().astype(np.uint8)
    return Image.fromarray(np.ascontiguousarray(pixels)).convert("RGB")


def _text(value: Any) -> str:
    return printable(
        value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
    )


def title_of(label: Any, name: Any, classes: Sequence[str]) -> str:
    number = np.asarray(label).item() if label is not None and np.size(label) == 1 else -1
    if not name and isinstance(number, int) and 0 <= number < len(classes):
        name = classes[number]
    if number == -1:
        return _text(name or "")
    return f"{_text(name)} ({number})" if name else f"label {_text(number)}"


def boxes_of(
    dataset: BaseDataset, sample: Mapping[str, Any], index: int | None = None
) -> list[Box]:
    """`index` is given where the boxes are still those of that record, which may name them."""
    corners = sample.get(dataset._selection.boxes_name() or "boxes")
    if not isinstance(corners, np.ndarray) or corners.shape[1:] != (4,):
        return []
    labels = np.asarray(sample.get("box_labels", []), np.int64).ravel().tolist()
    masks, points = (
        sample[it] if getattr(sample.get(it), "ndim", 0) == 3 else repeat(None) for it in SHAPES
    )
    if len(labels) != len(corners):
        return list(map(Box, corners.tolist(), repeat(0), repeat(""), masks, points))
    classes = dataset._source._set.box_classes
    names: Sequence[Any] = [classes[at] if 0 <= at < len(classes) else at for at in labels]
    stored = (
        [] if classes or index is None else _stored_features(dataset, index).get(_BOX_NAMES, [])
    )
    if len(stored) == len(labels):
        names = list(stored)
    return list(map(Box, corners.tolist(), labels, map(_text, names), masks, points))


def _stored_features(dataset: BaseDataset, index: int) -> dict[str, Any]:
    (record,) = dataset._records[dataset._to_records(np.array([index]))]
    return decode_sequence_example(record)[0]


def _guess_tile(features: Mapping[str, Any], index: int) -> Tile:
    """Looks for an image file under any key, or else square pixels, in an unknown layout."""
    labels = (v[0] for key, v in features.items() if _LABEL_KEY.search(key) and len(v) == 1)
    title = title_of(next(labels, None), None, [])
    for key, values in features.items():
        if image := _open(values):
            return Tile(image, title, f"#{index} {_text(key)}")
    for key, values in features.items():
        if _PIXELS_KEY.search(key) and (pixels := _as_square(values)) is not None:
            shape = "x".join(map(str, pixels.shape))
            return Tile(to_image(pixels), title, f"#{index} guessed to be {shape}")
    raise Error(
        f"record {index} holds no image that can be recognised, only the features "
        f"{_text(', '.join(features)) or '(none)'}; for raw pixels, give their shape: "
        'Dataset(path, {"image": fastrec.features.Raw("uint8", (height, width, 3), key=...)})'
    )


def _open(values: Any) -> Image.Image | None:
    if not isinstance(values, list) or not values:
        return None
    try:
        formats = [name.upper() for name in format_names()]
        return Image.open(io.BytesIO(values[0]), formats=formats).convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None


def _as_square(values: Any) -> NDArray[Any] | None:
    flat = np.frombuffer(b"".join(values), np.uint8) if isinstance(values, list) else values
    for channels in (3, 1):
        side = math.isqrt(len(flat) // channels)
        if side >= 8 and side * side * channels == len(flat):
            return np.reshape(flat, (side, side, channels))
    return None
