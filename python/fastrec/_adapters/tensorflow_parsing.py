"""Reading the features of one record with TensorFlow's operations, as `Dataset` reads them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .._text import quoted
from ..features import Boxes, Feature, Fixed, Image, Ragged, Raw, Sequence, Tensor

#: Makes one value of a sample from a parsed record, which maps a `Parser`'s names to tensors.
Field = Callable[[dict[str, Any]], Any]

#: Where a PNG's header has its bit depth, which its colour type follows.
_PNG_DEPTH = 24
#: BT.601, in units of 1/65536.
_LUMA = (19595, 38470, 7471)


class Parser:
    """Collects the stored features that the fields ask for, and parses them in one operation."""

    def __init__(self) -> None:
        self._features: dict[str, Any] = {}
        self._lists: dict[str, Any] = {}

    def values(self, key: str, dtype: Any) -> Field:
        """A feature's values, which are none where it is missing."""
        self._features[key] = tf.io.RaggedFeature(dtype)
        return lambda record: record[f"feature {key}"]

    def steps(self, key: str, dtype: Any) -> Field:
        """A feature list, as a ragged tensor with a row for each step."""
        self._lists[key] = tf.io.RaggedFeature(dtype)
        return lambda record: record[f"list {key}"]

    def exactly(
        self, key: str, dtype: Any, shape: tuple[int, ...] = (), default: Any = None
    ) -> Field:
        """A feature's values in `shape`, or `default` where it has none."""
        read, count = self.values(key, dtype), math.prod(shape)

        def field(record: dict[str, Any]) -> Any:
            values = read(record)
            if default is not None:
                stand_in = tf.constant(default, dtype, [count])
                values = tf.concat([values, stand_in[: count * _is_empty(values)]], 0)
            problem = f"feature {key!r} is missing, or does not have {count} value(s)"
            return tf.reshape(checked(values, tf.size(values) == count, problem), shape)

        return field

    def parse(self, serialized: Any) -> dict[str, Any]:
        features, lists = {}, {}
        if self._lists:
            features, lists = tf.io.parse_single_sequence_example(
                serialized, self._features, self._lists
            )
        elif self._features:
            features = tf.io.parse_single_example(serialized, self._features)
        record = {f"feature {key}": value for key, value in features.items()}
        return record | {f"list {key}": value for key, value in lists.items()}


def checked(value: Any, condition: Any, problem: str) -> Any:
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(condition), [problem])]):
        return tf.identity(value)


def declared_field(parser: Parser, name: str, feature: Feature) -> Field:
    key = name if feature.key is None else feature.key
    if isinstance(feature, Sequence):
        return _sequence_field(parser, key, feature.spec)
    if isinstance(feature, Fixed):
        read = parser.exactly(key, _stored_type(feature.dtype), feature.shape, _default(feature))
        return lambda record: _cast(key, read(record), feature.dtype)
    if isinstance(feature, Ragged):
        read = parser.values(key, _stored_type(feature.dtype))
        return lambda record: _cast(key, read(record), feature.dtype)
    if isinstance(feature, Boxes):
        raise ValueError("native=True cannot read Boxes; declare their numbers as Ragged")
    read = parser.exactly(key, tf.string)
    if isinstance(feature, Image):
        return lambda record: decode_image(read(record), feature.color)
    if isinstance(feature, Tensor):
        known = feature.shape and [it if isinstance(it, int) else None for it in feature.shape]
        return lambda record: tf.ensure_shape(
            tf.io.parse_tensor(read(record), feature.dtype), known
        )
    if isinstance(feature, Raw):
        sides: Any = [-1] if feature.shape is None else feature.shape
        named = {it: parser.exactly(it, tf.int64) for it in sides if isinstance(it, str)}

        def raw(record: dict[str, Any]) -> Any:
            shape = [named[it](record) if it in named else it for it in sides]
            return tf.reshape(tf.io.decode_raw(read(record), feature.dtype), shape)

        return raw
    raise TypeError(f"{quoted(feature)} needs the type of its ids; use mask_field")


def _sequence_field(parser: Parser, key: str, step: Feature) -> Field:
    if isinstance(step, Ragged):
        read = parser.steps(key, _stored_type(step.dtype))
        return lambda record: tf.ragged.map_flat_values(
            lambda values: _cast(key, values, step.dtype), read(record)
        )
    if (
        not isinstance(step, Fixed | Raw)
        or step.shape is None
        or not all(isinstance(side, int) for side in step.shape)
        or getattr(step, "default", None) is not None
    ):
        raise ValueError(
            f"native=True cannot read a Sequence of {quoted(step)}; read {quoted(key)} as a "
            "Sequence of Ragged, and map it in TensorFlow"
        )
    is_raw, shape = isinstance(step, Raw), [int(side or 0) for side in step.shape]
    read = parser.steps(key, tf.string if is_raw else _stored_type(step.dtype))

    def field(record: dict[str, Any]) -> Any:
        steps, count = read(record), 1 if is_raw else math.prod(shape)
        problem = f"a step of {key!r} does not have {count} value(s)"
        values = checked(steps.values, steps.row_lengths() == count, problem)
        values = tf.io.decode_raw(values, step.dtype) if is_raw else _cast(key, values, step.dtype)
        return tf.reshape(values, [steps.nrows(), *shape])

    return field


def decode_image(file: Any, color: str) -> Any:
    channels = 1 if color == "gray" else 3

    def decode_other() -> Any:
        pixels = tf.io.decode_image(file, 3, expand_animations=False)
        return pixels if channels == 3 else in_color(pixels, color)

    # TensorFlow's default is a quicker inverse DCT, which is off by a few levels.
    pixels = tf.cond(
        tf.io.is_jpeg(file),
        lambda: tf.io.decode_jpeg(file, channels, dct_method="INTEGER_ACCURATE"),
        decode_other,
    )
    pixels.set_shape([None, None, channels])
    return pixels[..., ::-1] if color == "bgr" else pixels


def in_color(pixels: Any, color: str) -> Any:
    """Grey or RGB levels in another colour."""
    if pixels.shape[-1] == 1:
        return pixels if color == "gray" else tf.tile(pixels, [1, 1, 3])
    if color != "gray":
        return pixels[..., ::-1] if color == "bgr" else pixels
    # TensorFlow's own conversion uses other weights, and refuses some formats.
    luma = tf.reduce_sum(tf.cast(pixels, tf.int32) * _LUMA, -1, keepdims=True)
    return tf.cast((luma + 0x8000) // 0x10000, tf.uint8)


def mask_field(parser: Parser, key: str, is_wide: bool) -> Field:
    read, dtype = parser.exactly(key, tf.string), tf.uint16 if is_wide else tf.uint8

    def field(record: dict[str, Any]) -> Any:
        file = read(record)
        header = tf.strings.substr(file, [0, _PNG_DEPTH], [4, 2])
        # TensorFlow would turn a palette's ids into colours, and scale those of other depths.
        is_narrow, is_deep = header[1] == b"\x08\0", tf.logical_and(header[1] == b"\x10\0", is_wide)
        problem = (
            f"native=True reads {key!r} only as a grey PNG of {'8 or 16' if is_wide else 8} bits"
        )
        file = checked(file, [header[0] == b"\x89PNG", is_narrow | is_deep], problem)
        ids = tf.cond(
            is_narrow,
            lambda: tf.cast(tf.io.decode_png(file, 1), dtype),
            lambda: tf.io.decode_png(file, 1, dtype),
        )
        return ids[..., 0]

    return field


def _is_empty(values: Any) -> Any:
    return tf.cast(tf.size(values) == 0, tf.int32)


def _stored_type(dtype: str) -> Any:
    if dtype in ("bytes", "str"):
        return tf.string
    return tf.float32 if dtype.startswith("float") else tf.int64


def _default(feature: Fixed) -> Any:
    if feature.default is None:
        return None
    values = feature._default_values()
    return (values.astype(np.int64) if values.dtype == bool else values).tolist()


def _cast(key: str, values: Any, dtype: str) -> Any:
    if values.dtype == tf.int64 and dtype != "int64":
        low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        fits = (values >= low) & (values <= min(high, 2**63 - 1))
        values = checked(values, fits, f"feature {key!r} has a value that {dtype} cannot hold")
    return values if values.dtype == tf.string else tf.cast(values, dtype)
