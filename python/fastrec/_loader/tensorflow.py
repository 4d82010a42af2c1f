"""A loader as a `tf.data.Dataset`."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .._dataset import Dataset
from .._dataset.selection import PICTURES
from .._errors import MismatchError
from ..features import Image, Mask
from ..transforms import ChannelsFirst
from .loader import Loader

#: A record's list may be empty, which hides its type; one of this many is unlikely to be.
_PROBED = 16
_Shape = tuple[int | None, ...]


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
    """Types come from the first records, and so do the sides of what a function returns."""
    options: dict[str, Any] = {"transform": loader._transforms, "collate_fn": loader._collate_fn}
    probe = Loader(dataset, 1 if loader._is_batched else None, num_workers=0, **options)
    elements = list(itertools.islice(probe, _PROBED))
    rows = (loader.batch_size if loader.drop_last else None,) if loader._is_batched else ()
    if dataset._functions or loader._collate_fn:
        return _nested_spec([tuple(it) if isinstance(it, list) else it for it in elements], rows)
    specs = _nested_spec(elements, rows)
    if isinstance(specs, dict):
        return {name: _relaxed(spec, name, loader, dataset) for name, spec in specs.items()}
    named = zip(specs, dataset._selection.selected(), strict=True)
    return tuple(_relaxed(spec, name, loader, dataset) for spec, name in named)


def _nested_spec(values: list[Any], rows: _Shape) -> Any:
    first = values[0]
    if isinstance(first, dict):
        return {key: _nested_spec([it[key] for it in values if key in it], rows) for key in first}
    if isinstance(first, tuple):
        specs = (_nested_spec(list(column), rows) for column in zip(*values, strict=True))
        return getattr(first, "_make", tuple)(specs)
    if isinstance(first, list):
        return _list_spec([item for value in values for item in value], rows or (None,))
    shapes = [_as_array(value).shape[len(rows) :] for value in values]
    shape = [sides[0] if len(set(sides)) == 1 else None for sides in zip(*shapes, strict=True)]
    return tf.TensorSpec((*rows, *shape), _dtype(_as_array(first)))


def _relaxed(spec: Any, name: str, loader: Loader, dataset: Dataset) -> Any:
    """Forgets the sides that the first records may share by chance."""
    selection, rows = dataset._selection, int(loader._is_batched)
    shape = spec.shape.as_list()
    if isinstance(spec, tf.RaggedTensorSpec) or len(shape) == rows:
        return spec
    if selection.features is None:
        is_picture = name in PICTURES and len(shape) > rows + 1
    else:
        is_picture = isinstance(selection.features[name], Image | Mask)
    if not is_picture:
        shape[rows] = shape[rows] if selection.stacks(name) else None
    elif not selection.stacks(name) and not any(it._fixes_size() for it in loader._transforms):
        channels_first = any(isinstance(it, ChannelsFirst) for it in loader._transforms)
        height = len(shape) - 2 if channels_first else rows
        shape[height : height + 2] = None, None
    return tf.TensorSpec(shape, spec.dtype)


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


def _list_spec(values: list[Any], outer: _Shape) -> Any:
    """A list of strings is dense; each further list, and an array's first side, is ragged."""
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
                f"only some records have {sorted(value.keys() ^ spec.keys())}, and tf.data needs "
                "the same features in all; choose them with to_tuple, or give defaults in features="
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
