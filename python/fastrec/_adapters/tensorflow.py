"""A loader as a `tf.data.Dataset`."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .._dataset.base import BaseDataset
from .._dataset.mapping import Functions
from .._dataset.selection import PICTURES
from .._errors import Error, MismatchError
from .._indices import Indices
from .._loader import Loader
from .._loader.reading import BatchMaker
from ..features import Sequence

#: How many records are read to learn the types. One is too few, as an empty list has no type.
_PROBED = 16
_Shape = tuple[int | None, ...]


class _Loader(Loader):
    """Gives what tf.data is promised: its number of batches, all of one structure."""

    @property
    def _fills(self) -> bool:
        return super()._fills or (self._skip_log is not None and self._is_batched)

    def _maker(self, epoch: int) -> BatchMaker:
        # A list of arrays becomes a ragged tensor, whatever the lengths in one batch.
        return dataclasses.replace(super()._maker(epoch), stacks_lists=False)


def to_tensorflow(
    dataset: BaseDataset, batch_size: int | None, shuffle: bool, epoch: int, options: dict[str, Any]
) -> Any:
    if options.get("output", "numpy") != "numpy":
        raise ValueError("to_tensorflow gives TensorFlow's tensors; leave out output")
    if options.get("device") is not None or options.get("channels_last"):
        raise ValueError("device and channels_last are for PyTorch's tensors; leave them out")
    if options.get("batch_sampler") is not None and batch_size is None:
        batch_size = 1
    loader = _Loader(dataset, batch_size, shuffle, **options)
    if loader._recipe.padding:
        raise ValueError("leave out PadToLargest, and call padded_batch on the tf.data.Dataset")
    # TensorFlow shares the batches among its workers itself.
    loader._schedule.needs_rank = False
    if epoch:
        loader.set_epoch(epoch)
    signature = _signature(loader, dataset)

    def generate() -> Iterator[Any]:
        for batch in loader:
            yield _conform(batch, signature)

    tensors = tf.data.Dataset.from_generator(generate, output_signature=signature)
    if loader._skip_log is not None and not loader._fills:
        return tensors
    try:
        return tensors.apply(tf.data.experimental.assert_cardinality(len(loader)))
    except TypeError:  # The sampler has no length.
        return tensors


def probed_indices(dataset: BaseDataset) -> Indices:
    """Records that are spread over the dataset, since neighbours tend to be alike."""
    return np.linspace(0, len(dataset) - 1, min(_PROBED, len(dataset))).astype(np.int64)


def _decodable(dataset: BaseDataset, indices: list[int], transform: Any) -> list[int]:
    """Those of `indices` that a loader does not skip; all of them, if it skips all."""
    options: dict[str, Any] = {"transform": transform, "num_workers": 0, "world_size": 1}
    batches = iter(Loader(dataset._view(_functions=Functions()), sampler=indices, **options))
    sound = []
    for index in indices:
        with contextlib.suppress(Error):
            next(batches)
            sound.append(index)
    return sound or indices


def _signature(loader: Loader, dataset: BaseDataset) -> Any:
    """Types come from a few records, and so do the sides of what a function returns."""
    spread = probed_indices(dataset).tolist()
    if loader._skip_log is not None:
        spread = _decodable(dataset, spread, loader._transforms)
    options: dict[str, Any] = {"batch_size": None, "sampler": spread}
    if loader._is_batched:
        # A last batch of two, after the batches of one, shows which axes grow with the batch size.
        # A collate_fn may put the batch on any axis.
        options = {"batch_sampler": [*([index] for index in spread), [spread[0]] * 2]}
    options |= {"transform": loader._transforms, "collate_fn": loader._collate_fn}
    elements = list(_Loader(dataset, num_workers=0, rank=0, world_size=1, **options))
    is_always_full = loader.drop_last and loader._skip_log is None
    rows = (loader.batch_size if is_always_full else None,) if loader._is_batched else ()
    if loader._recipe.has_views:
        elements = _views_as_tuples(elements, len(loader._recipe.outputs))
    if dataset._functions or loader._collate_fn:
        return _nested_spec([tuple(it) if isinstance(it, list) else it for it in elements], rows)
    specs = _nested_spec(elements, rows)
    if isinstance(specs, dict):
        return {name: _relaxed(spec, name, loader, dataset) for name, spec in specs.items()}
    named = zip(specs, dataset._tuple_names() or (), strict=True)
    return tuple(_relaxed(spec, name, loader, dataset) for spec, name in named)


def _views_as_tuples(values: list[Any], views: int) -> list[Any]:
    """A list of views has the same length in a batch of any size, unlike a list of samples."""
    first = values[0]
    if isinstance(first, dict) and all(value.keys() == first.keys() for value in values):
        columns = [_views_as_tuples([value[key] for value in values], views) for key in first]
        return [dict(zip(first, row, strict=True)) for row in zip(*columns, strict=True)]
    if type(first) is tuple:
        columns = [_views_as_tuples(list(column), views) for column in zip(*values, strict=True)]
        return list(zip(*columns, strict=True))
    are_views = all(isinstance(value, list) and len(value) == views for value in values)
    return (
        list(map(tuple, values)) if are_views and not isinstance(first[0], str | bytes) else values
    )


def _nested_spec(values: list[Any], rows: _Shape) -> Any:
    first = values[0]
    if isinstance(first, dict):
        return {key: _nested_spec([it[key] for it in values if key in it], rows) for key in first}
    if isinstance(first, tuple):
        specs = (_nested_spec(list(column), rows) for column in zip(*values, strict=True))
        return getattr(first, "_make", tuple)(specs)
    if isinstance(first, list):
        return _list_spec([item for value in values for item in value], rows or (None,))
    arrays = [_as_array(value) for value in values]
    shape = [
        sides[0] if len(set(sides)) == 1 else None
        for sides in zip(*(array.shape for array in arrays), strict=False)
    ]
    if rows and shape and list(map(len, arrays)) == [1] * (len(arrays) - 1) + [2]:
        shape[:1] = rows
    return tf.TensorSpec(shape, _dtype(arrays))


def _relaxed(spec: Any, name: str, loader: Loader, dataset: BaseDataset, view: int = 0) -> Any:
    """Forgets the sides that the probed records may share by chance."""
    if isinstance(spec, tuple):
        return tuple(_relaxed(it, name, loader, dataset, view) for view, it in enumerate(spec))
    selection, rows = dataset._selection, int(loader._is_batched)
    shape = spec.shape.as_list()
    if name == "box_masks" and not loader._recipe.fixes_size(selection.fixed_size):
        shape[rows:] = [None] * 3
        is_ragged = isinstance(spec, tf.RaggedTensorSpec)
        return (
            tf.RaggedTensorSpec(shape, spec.dtype, 1)
            if is_ragged
            else tf.TensorSpec(shape, spec.dtype)
        )
    if isinstance(spec, tf.RaggedTensorSpec) or len(shape) == rows:
        return spec
    if name == "label" and loader._recipe.mixes:
        return spec
    if (feature := selection.declared.get(name)) is None:
        is_picture = name in (*PICTURES, *selection.pictures) and len(shape) > rows + 1
    else:
        is_picture = feature._is_picture() and not (
            feature._stacks() or isinstance(feature, Sequence)
        )
        if not (is_picture or feature._stacks()) and hasattr(feature, "spatial"):
            sides = getattr(feature, "shape", None) or [None] * (len(shape) - rows)
            shape[rows:] = [side if isinstance(side, int) else None for side in sides]
            return tf.TensorSpec(shape, spec.dtype)
    if not is_picture:
        shape[rows] = shape[rows] if selection.stacks(name) else None
    elif not loader._recipe.fixes_size(selection.stacks(name)):
        channels_first = loader._recipe.outputs[view].channels_first
        height = len(shape) - 2 if channels_first else rows
        shape[height : height + 2] = None, None
    # Each image may have its own bands, so a few of them tell nothing of the others.
    is_kept = dataset._source._stored_options.get("color") == "keep" and not selection.fixed_size
    if is_kept and name == "image" and not rows and len(dataset) > _PROBED:
        shape[0 if loader._recipe.outputs[view].channels_first else -1] = None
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


def _dtype(arrays: list[Any]) -> Any:
    """Wide enough for all the numbers. Strings, where there is no number."""
    numeric = [array.dtype for array in arrays if array.dtype.kind not in "OSU"]
    return tf.as_dtype(np.result_type(*set(numeric))) if numeric else tf.string


def _list_spec(values: list[Any], outer: _Shape) -> Any:
    """A list of strings is dense; each further list, and an array's first side, is ragged."""
    depth, values = 0, [value for value in values if value is not None]
    while values and all(isinstance(value, list) for value in values):
        values, depth = [item for value in values for item in value], depth + 1
    # A list that remains among arrays is an empty feature with no type, so it is passed over.
    leaves = [_as_array(it) for it in values if not isinstance(it, list)] or [_as_array(b"")]
    ragged, dtype = depth + (leaves[0].ndim > 0), _dtype(leaves)
    shape = (*outer, *[None] * ragged, *leaves[0].shape[1:])
    return tf.RaggedTensorSpec(shape, dtype, ragged) if ragged else tf.TensorSpec(shape, dtype)


def _conform(value: Any, spec: Any) -> Any:
    if isinstance(spec, dict):
        if value.keys() != spec.keys():
            raise MismatchError(
                f"only some records have {sorted(value.keys() ^ spec.keys())}, and tf.data needs "
                "the same features in all; choose them with to_tuple, or give defaults in features="
            )
        return {name: _conform(value[name], spec[name]) for name in spec}
    if isinstance(spec, tuple):
        if len(value) != len(spec):
            raise MismatchError(
                f"a tuple has {len(value)} items, but a sample of the records gave {len(spec)}; "
                "have the function given to map return one structure"
            )
        return getattr(spec, "_make", tuple)(map(_conform, value, spec))
    if isinstance(value, list) and any(item is None for item in value):
        raise MismatchError("some records lack a feature; give it a default with features=")
    if isinstance(spec, tf.RaggedTensorSpec):
        return _ragged(value, spec)
    array = _typed(value, spec.dtype)
    if not spec.shape.is_compatible_with(array.shape):
        raise MismatchError(
            f"a value has shape {array.shape}, but a sample of the records gave {spec.shape}; give "
            "them one size, or call map on the tf.data.Dataset instead"
        )
    return array


def _typed(value: Any, dtype: Any) -> Any:
    """Refuses what `from_generator` would cast without a word, such as 0.5 to an integer."""
    array, wanted = _as_array(value), np.dtype(dtype.as_numpy_dtype)
    if not array.size:
        return np.empty(array.shape, wanted)
    if array.dtype == wanted or (dtype == tf.string and array.dtype.kind in "SU"):
        return array
    if array.dtype.kind in "biuf" and wanted.kind in "biuf":
        with np.errstate(invalid="ignore", over="ignore"):
            cast = array.astype(wanted)
        if array.dtype.kind == wanted.kind == "f" or np.array_equal(cast, array):
            return cast
    raise MismatchError(
        f"a value is {_dtype([array]).name}, but a sample of the records gave {dtype.name}; "
        "declare its type with features=, or have the function given to map return one type"
    )


def _ragged(rows: list[Any], spec: Any) -> Any:
    lengths = []
    for level in range(spec.ragged_rank):
        if level:
            rows = [item for row in rows for item in row]
        lengths.append(np.fromiter(map(len, rows), np.int64, len(rows)))
    inner = spec.shape[spec.ragged_rank + 1 :]
    inner = inner if inner.is_fully_defined() else rows[0].shape[1:]
    empty = np.empty((0, *inner), spec.dtype.as_numpy_dtype)
    flat = np.concatenate([empty, *(_typed(row, spec.dtype) for row in rows if len(row))])
    return tf.RaggedTensor.from_nested_row_lengths(
        tf.constant(flat, spec.dtype), lengths, validate=False
    )
