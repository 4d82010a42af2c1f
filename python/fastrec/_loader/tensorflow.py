"""A loader as a `tf.data.Dataset`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .._dataset import Dataset
from .._dataset.mapping import map_leaves
from .._dataset.selection import PARTS, Selection
from .._errors import MismatchError
from ..features import Image, Mask
from ..transforms import ChannelsFirst
from .loader import Loader

#: A record's list may be empty, which hides its type; one of this many is unlikely to be.
_PROBED = 16


def to_tensorflow(
    dataset: Dataset, batch_size: int | None, shuffle: bool, options: dict[str, Any]
) -> Any:
    if options.get("output", "numpy") != "numpy":
        raise ValueError("to_tensorflow gives TensorFlow's tensors; leave out output")
    if not len(dataset):
        raise ValueError("the dataset has no record to tell the tensors' types from")
    if options.get("batch_sampler") is not None and batch_size is None:
        batch_size = 1
    loader = Loader(dataset, batch_size, shuffle, **options)
    signature = _signature(loader, dataset)

    def generate() -> Iterator[Any]:
        for batch in loader:
            yield _conform(batch, signature)

    tensors = tf.data.Dataset.from_generator(generate, output_signature=signature)
    try:
        return tensors.apply(tf.data.experimental.assert_cardinality(len(loader)))
    except TypeError:  # The sampler has no length.
        return tensors


def _signature(loader: Loader, dataset: Dataset) -> Any:
    """Types come from the first records; a side is known only where all records must share it."""
    count = min(len(dataset), _PROBED, loader.batch_size or _PROBED) if loader._is_batched else None
    options: dict[str, Any] = {"transform": loader._transforms, "collate_fn": loader._collate_fn}
    element = next(iter(Loader(dataset, count, num_workers=0, **options)))
    rows = (loader.batch_size if loader.drop_last else None,) if loader._is_batched else ()
    selection = dataset._selection
    has_one_size = selection.fixed_size or any(it._fixes_size() for it in loader._transforms)
    channels_first = any(isinstance(it, ChannelsFirst) for it in loader._transforms)

    def spec(value: Any, name: str | None) -> Any:
        if isinstance(value, list) and (rows or _is_array(value)):
            return _list_spec(value, rows or (None,))
        array = _as_array(value)
        shape: list[int | None] = list(array.shape[len(rows) :])
        if name is not None and _is_picture(selection, name, shape):
            if not has_one_size:
                first = int(channels_first and len(shape) == 3)
                shape[first : first + 2] = None, None
        elif name is not None and shape and not selection.stacks(name):
            shape[0] = None
        elif name is None and not _all_alike(selection, has_one_size, shape):
            shape = [None] * len(shape)
        return tf.TensorSpec((*rows, *shape), _dtype(array))

    if dataset._functions or loader._collate_fn:
        element = tuple(element) if isinstance(element, list) else element
        return map_leaves(lambda value: spec(value, None), element, into_lists=False)
    if isinstance(element, dict):
        return {name: spec(value, name) for name, value in element.items()}
    return tuple(map(spec, element, selection.selected()))


def _is_picture(selection: Selection, name: str, shape: list[int | None]) -> bool:
    if selection.features is None:
        return name in ("image", "mask") and len(shape) > 1
    return isinstance(selection.features[name], Image | Mask)


def _all_alike(selection: Selection, has_one_size: bool, shape: list[int | None]) -> bool:
    """Whether what a function makes of the samples can be taken to have one shape."""
    if selection.features is None:
        has_images = selection.names is None or bool(set(selection.names) & set(PARTS))
    else:
        has_images = any(_is_picture(selection, name, shape) for name in selection.selected())
    return has_one_size or not has_images or len(shape) < 2


def _is_array(values: list[Any]) -> bool:
    return any(isinstance(value, list | np.ndarray) for value in values)


def _as_array(value: Any) -> Any:
    """Strings as objects, since numpy's own strings lose their trailing zeros."""
    if isinstance(value, str):
        value = value.encode("utf-8", "surrogateescape")
    if isinstance(value, bytes):
        return np.array(value, dtype=object)
    if isinstance(value, list):
        return np.stack([_as_array(item) for item in value]) if value else np.empty(0, object)
    return np.asarray(value)


def _dtype(array: Any) -> Any:
    return tf.string if array.dtype.kind in "OSU" else tf.as_dtype(array.dtype)


def _list_spec(values: list[Any], outer: tuple[int | None, ...]) -> Any:
    """Lists of strings are dense; each further level of lists, and an array's first side, ragged."""
    depth = 0
    while any(isinstance(value, list) for value in values):
        values, depth = (
            [item for value in values if isinstance(value, list) for item in value],
            depth + 1,
        )
    leaf = _as_array(next((value for value in values if value is not None), b""))
    ragged = depth + (leaf.ndim > 0)
    shape = (*outer, *[None] * ragged, *leaf.shape[1:])
    return (
        tf.RaggedTensorSpec(shape, _dtype(leaf), ragged)
        if ragged
        else tf.TensorSpec(shape, _dtype(leaf))
    )


def _conform(value: Any, spec: Any) -> Any:
    if isinstance(spec, dict):
        if value.keys() != spec.keys():
            raise MismatchError(
                f"only some records have {sorted(value.keys() ^ spec.keys())}, and tf.data needs the "
                "same features in all; choose them with to_tuple, or give defaults with features="
            )
        return {name: _conform(value[name], spec[name]) for name in spec}
    if isinstance(spec, tuple):
        return getattr(spec, "_make", tuple)(map(_conform, value, spec))
    if isinstance(value, list) and any(item is None for item in value):
        raise MismatchError("some records lack a feature; give it a default with features=")
    return _ragged(value, spec) if isinstance(spec, tf.RaggedTensorSpec) else _as_array(value)


def _ragged(rows: list[Any], spec: Any) -> Any:
    lengths = []
    for level in range(spec.ragged_rank):
        if level:
            rows = [item for row in rows for item in row]
        lengths.append(np.fromiter(map(len, rows), np.int64, len(rows)))
    empty = np.empty((0, *spec.shape[spec.ragged_rank + 1 :]), spec.dtype.as_numpy_dtype)
    flat = np.concatenate([empty, *(_as_array(row) for row in rows if len(row))])
    return tf.RaggedTensor.from_nested_row_lengths(
        tf.constant(flat, spec.dtype), lengths, validate=False
    )
