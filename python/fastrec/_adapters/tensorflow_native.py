"""A dataset as a pipeline of TensorFlow's own operations, which can be serialised."""

import hashlib
import os
from typing import Any

import numpy as np
import tensorflow as tf

from .._dataset.base import BaseDataset
from .._dataset.joined_records import parts_of
from .._loader import Loader
from .tensorflow import probed_indices
from .tensorflow_layouts import fields_of
from .tensorflow_parsing import Parser

_OPTIONS = ("seed", "drop_last", "num_workers", "prefetch", "prefetch_factor", "persistent_workers")
#: What to do in place of each of a loader's other options.
_INSTEAD = {
    "transform": "map TensorFlow's own image operations over the result",
    "collate_fn": "map a TensorFlow function over the result",
    "rank": "let tf.distribute share the batches, or give each rank a subset",
    "world_size": "let tf.distribute share the batches, or give each rank a subset",
}
_DEFAULTS = {"transform": (), "on_error": "raise", "output": "numpy", "pin_memory": False}
_DEFAULTS |= {"device": None, "channels_last": False}
#: A shuffle mixes this many files at a time, through a buffer of at most these bytes and records.
_OPEN_FILES, _BUFFER_BYTES, _BUFFER_RECORDS = 16, 256 << 20, 100_000


def to_native_tensorflow(
    dataset: BaseDataset, batch_size: int | None, shuffle: bool, epoch: int, options: dict[str, Any]
) -> Any:
    _refuse_options(options)
    _refuse_view(dataset)
    # This checks the arguments, and gives them the meaning that they have without native=True.
    options = options | {"rank": 0, "world_size": 1}
    loader = Loader(dataset, batch_size, shuffle, **options)
    digest = hashlib.sha256(f"{loader._seed} {epoch}".encode()).digest()
    records = _records(dataset, int.from_bytes(digest[:4]) if shuffle else None)

    parser, selection, add_index = Parser(), dataset._selection, dataset._functions.index
    fields = fields_of(dataset, _telling_records(dataset), parser)

    def to_sample(position: Any, serialized: Any) -> Any:
        record = parser.parse(serialized)
        sample: Any = {name: field(record) for name, field in fields.items()}
        if selection.names is not None:
            sample = tuple(sample[name] for name in selection.names)
        if add_index is None:
            return sample
        values = dataset._index_values
        return add_index.add(sample, position if values is None else tf.gather(values, position))

    threads = tf.data.AUTOTUNE if loader._threads is None else loader._threads or None
    samples = records.map(_as_is(to_sample), num_parallel_calls=threads)
    if batch_size is not None:
        samples = samples.ragged_batch(batch_size, loader.drop_last)
    samples = samples.apply(tf.data.experimental.assert_cardinality(len(loader)))
    # Files differ in length, so sharing them out would give workers different numbers of steps.
    settings = tf.data.Options()
    settings.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    return (samples.prefetch(loader._prefetch) if loader._prefetch else samples).with_options(
        settings
    )


def _telling_records(dataset: BaseDataset) -> list[int]:
    """Records that show all there is to parse. Unless that is stated, it takes a full pass."""
    selection, spread = dataset._selection, dataset._to_records(probed_indices(dataset)).tolist()
    options = dataset._records._stored_options
    has_one_color = options.get("color", "keep") != "keep" and {"dtype", "images"}.isdisjoint(
        options
    )
    if selection.features is not None or (selection.names is not None and has_one_color):
        return list(spread)
    every = dataset._to_records(np.arange(len(dataset), dtype=np.int64))
    return sorted({*spread, *dataset._reader.representatives(every)})


def _refuse_options(options: dict[str, Any]) -> None:
    for name, value in options.items():
        is_default = value is None or (name in _DEFAULTS and value in (_DEFAULTS[name], []))
        if name not in _OPTIONS and not is_default:
            advice = f"{_INSTEAD[name]}, or " if name in _INSTEAD else ""
            raise ValueError(
                f"native=True runs only TensorFlow's operations, so it cannot take {name}; "
                f"{advice}leave out native=True"
            )


def _refuse_view(dataset: BaseDataset) -> None:
    if dataset._functions:
        raise ValueError(
            "native=True cannot run the function given to map; map a TensorFlow function over the "
            "result, or leave out native=True"
        )
    if dataset._subset is not None and (np.diff(dataset._subset) <= 0).any():
        reason = "this view repeats records or has an order of its own"
    elif dataset.problems:
        reason = "TensorFlow cannot skip the damage in them"
    elif dataset._records._set.is_renumbered:
        reason = "concat has given the classes other ids than the records hold"
    else:
        return
    raise ValueError(
        f"native=True reads the files as they are, and {reason}; call save, and read the copy"
    )


def _records(dataset: BaseDataset, seed: int | None) -> Any:
    """Each of the view's records with its position in the view, shuffled if there is a `seed`."""
    paths, counts, _, compressions = zip(*dataset._records._set.shards, strict=True)
    folders = [part._base for part in parts_of(dataset._records) for _ in part._set.shards]
    bounds, subset = np.cumsum([0, *counts]), dataset._subset
    positions = bounds if subset is None else np.searchsorted(subset, bounds)
    used = np.flatnonzero(np.diff(positions))
    files = tf.data.Dataset.from_tensor_slices(
        (
            [_tensorflow_path(folders[at], paths[at]) for at in used],
            [(compressions[at] or "").upper() for at in used],
            bounds[used],
            positions[used],
        )
    )
    # One bit for each stored record keeps the graph small.
    is_kept: Any = (
        None
        if subset is None
        else tf.constant(np.packbits(np.bincount(subset, minlength=bounds[-1]) > 0))
    )

    def keeps(record: Any, _: Any) -> Any:
        byte = tf.cast(is_kept[record // 8], tf.int64)
        return tf.bitwise.right_shift(byte, 7 - record % 8) % 2 == 1

    def read(path: Any, compression: Any, first_record: Any, first_position: Any) -> Any:
        records = tf.data.TFRecordDataset(path, compression)
        if is_kept is not None:
            records = records.enumerate(first_record).filter(_as_is(keeps))
            records = records.map(_as_is(lambda _, serialized: serialized))
        return records.enumerate(first_position)

    if seed is None:
        return files.flat_map(_as_is(read))
    mixed = files.shuffle(len(used), seed).interleave(
        _as_is(read), min(len(used), _OPEN_FILES), num_parallel_calls=tf.data.AUTOTUNE
    )
    probed = dataset._records[dataset._to_records(probed_indices(dataset))]
    fitting = _BUFFER_BYTES * len(probed) // (1 + sum(map(len, probed)))
    return mixed.shuffle(max(2, min(len(dataset), fitting, _BUFFER_RECORDS)), seed + 1)


def _tensorflow_path(folder: str | None, path: str) -> bytes:
    scheme, is_url, _ = path.partition("://")
    if not is_url:  # Another process, or this one later, may have another working directory.
        return os.fsencode(os.path.join(folder or "", path))
    if scheme not in tf.io.gfile.get_registered_schemes():
        raise ValueError(
            f"TensorFlow has no file system for {scheme}://, so native=True cannot read {path}; "
            "import a plugin that has one, or leave out native=True"
        )
    return path.encode()


def _as_is(function: Any) -> Any:
    """Keeps AutoGraph from rewriting code that has no control flow on tensors."""
    return tf.autograph.experimental.do_not_convert(function)
