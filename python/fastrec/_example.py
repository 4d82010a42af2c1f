"""Examples and SequenceExamples, with no protobuf runtime."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from ._native import example as _native
from ._text import quoted
from ._values import FeatureValue

BytesLike = bytes | bytearray | memoryview


def encode_example(features: Mapping[str, Any]) -> bytes:
    """Serialise a `tf.train.Example`.

    Integers and booleans are stored as int64, floats as float32, and text as UTF-8. Arrays, tensors
    and evenly nested lists are flattened in row-major order.

    Raises:
        TypeError, ValueError: An Example cannot hold a value. The message names its key.
    """
    return _native.encode(as_dict("features", features))


def decode_example(record: BytesLike) -> dict[str, FeatureValue]:
    """Parse a `tf.train.Example` into int64 arrays, float32 arrays and lists of bytes.

    A feature with no kind is an empty list.

    Raises:
        ValueError: The record is not an Example, or has the feature lists of a SequenceExample.
    """
    return _native.decode(_as_bytes(record))


def encode_sequence_example(
    context: Mapping[str, Any], lists: Mapping[str, Iterable[Any]]
) -> bytes:
    """Serialise a `tf.train.SequenceExample`. Each item of a list is one step's feature."""
    lists = as_dict("lists", lists)
    for key, steps in lists.items():
        is_one_value = isinstance(steps, str | BytesLike) or getattr(steps, "ndim", 1) == 0
        if is_one_value or isinstance(steps, Mapping | Set) or not isinstance(steps, Iterable):
            raise TypeError(
                f"feature list {quoted(key)} must be a sequence of steps, not "
                f"{type(steps).__name__}"
            )
    return _native.encode_sequence(as_dict("context", context), lists)


def decode_sequence_example(
    record: BytesLike,
) -> tuple[dict[str, FeatureValue], dict[str, list[FeatureValue]]]:
    """Parse a `tf.train.SequenceExample` into `(context, lists)`, with a value for each step."""
    return _native.decode_sequence(_as_bytes(record))


def as_dict(name: str, mapping: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{name} must be a dict, not {type(mapping).__name__}")
    return mapping if type(mapping) is dict else dict(mapping)


def _as_bytes(record: BytesLike) -> bytes:
    if not isinstance(record, BytesLike):
        raise TypeError(f"a record is bytes, not {type(record).__name__}")
    return bytes(record)
