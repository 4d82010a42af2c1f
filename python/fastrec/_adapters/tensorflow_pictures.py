"""Reading the pictures of a layout with TensorFlow's operations, whatever their type and bands."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from .._errors import MismatchError
from .tensorflow_parsing import Field, Parser, decode_image


def format_of(name: str, probed: Sequence[Any]) -> tuple[Any, int | None]:
    """The type of the `probed` pictures, and their channels if they all have as many."""
    (dtype, *others), counts = {it.dtype for it in probed}, {it.shape[2] for it in probed}
    if others:
        raise MismatchError(
            f"the records differ in the type of {name!r}, and tf.data needs one; declare it as "
            "fastrec.features.Image() to get uint8"
        )
    return tf.as_dtype(dtype), counts.pop() if len(counts) == 1 else None


def file_field(parser: Parser, key: str, dtype: Any, channels: int | None) -> Field:
    read = parser.exactly(key, tf.string)
    return lambda record: _decoded(read(record), dtype, channels)


def own_field(parser: Parser, name: str, dtype: Any, channels: int | None) -> Field:
    """The image or a further picture of the default layout, which is a file or raw pixels."""
    start = "" if name == "image" else f"{name}/"
    sides = [parser.exactly(start + it, tf.int64) for it in ("height", "width", "channels")]
    stored = parser.values(name, tf.string)
    marker = parser.values("img_raw" if name == "image" else f"{name}/format", tf.string)

    def field(record: dict[str, Any]) -> Any:
        if name == "image":
            is_raw, content = tf.size(marker(record)) > 0, [stored(record), marker(record)]
        else:
            is_raw, content = marker(record)[0] == b"raw", [stored(record)]
        data, shape = tf.concat(content, 0)[0], [side(record) for side in sides]

        def from_raw() -> Any:
            return tf.reshape(tf.io.decode_raw(data, dtype), shape)

        def from_file() -> Any:
            if channels is not None or dtype != tf.uint8:
                return _decoded(data, dtype, channels)
            kinds = [lambda count=count: _decoded(data, dtype, count) for count in (1, 2, 3, 4)]
            return tf.switch_case(tf.cast(shape[2] - 1, tf.int32), kinds)

        may_be_file = dtype != tf.float32 and (channels or 1) <= 4
        pixels = tf.cond(is_raw, from_raw, from_file) if may_be_file else from_raw()
        return tf.ensure_shape(pixels, [None, None, channels])

    return field


def _decoded(file: Any, dtype: Any, channels: int | None) -> Any:
    if dtype == tf.uint8 and channels in (1, 3):
        # A BGR file holds its channels in that order already.
        return decode_image(file, "gray" if channels == 1 else "rgb")
    if dtype == tf.float32 or (channels or 1) > 4:
        raise ValueError(
            "TensorFlow decodes no file of floats or many bands; leave out native=True"
        )
    pixels = tf.io.decode_png(file, channels if channels in (1, 3) else 0, dtype)
    return tf.ensure_shape(pixels, [None, None, channels])
