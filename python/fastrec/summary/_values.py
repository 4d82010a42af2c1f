"""From numbers, arrays and any framework's tensors to what an event stores."""

import inspect
import reprlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._text import quoted
from .._warnings import warn


def as_step(step: Any) -> int:
    if type(step) is not int:
        array = _as_array(step)
        if array.dtype.kind not in "iu":
            raise TypeError(f"step must be an integer, not {reprlib.repr(step)}")
        if array.size != 1:
            raise ValueError(f"step must be one integer, not an array of shape {array.shape}")
        step = array.item()
    if not -(2**63) <= step < 2**63:
        raise ValueError(f"step must fit in 64 bits, which {step} does not")
    return step  # type: ignore[no-any-return]


def as_scalar(tag: str, data: Any) -> float:
    if isinstance(data, float):
        return data
    if isinstance(data, (int, np.floating, np.integer)):
        return float(data)
    array = _as_numbers(tag, data)
    if array.ndim:
        raise ValueError(
            f"{quoted(tag)}: a scalar must have shape (), not {array.shape}; "
            "reduce it first, or use summary.histogram"
        )
    return float(array)


def as_floats(tag: str, data: Any) -> NDArray[np.floating[Any]]:
    """The values in any order, as one contiguous run of float32 or float64."""
    array = _as_numbers(tag, getattr(data, "flat_values", data))  # Those of a ragged tensor.
    dtype = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    return np.require(array.ravel(order="K"), dtype, ["C", "A"])


def as_images(tag: str, data: Any, limit: int) -> NDArray[np.uint8]:
    array = _as_numbers(tag, data)
    if array.ndim != 4 or not 1 <= array.shape[3] <= 4 or 0 in array.shape[1:]:
        hint = "; use data[None] for one image" if array.ndim == 3 else ""
        if array.ndim == 4 and array.shape[1] <= 4 < array.shape[3]:
            hint = "; move the channels to the last axis"
        raise ValueError(
            f"{quoted(tag)}: images must have shape (count, height, width, 1 to 4 channels), "
            f"not {array.shape}{hint}"
        )
    return np.ascontiguousarray(_scaled_to_bytes(tag, array[:limit]), np.uint8)


def as_strings(tag: str, data: Any) -> tuple[tuple[int, ...], list[bytes]]:
    """The shape of some text, and its strings in row-major order."""
    # Left to choose a type, numpy would turn the numbers in a list into text.
    is_plain = isinstance(data, (str, list, tuple))
    array = np.array(data, dtype=object) if is_plain else _as_array(data)
    return array.shape, [_as_utf8(tag, string) for string in array.flat]


def serialized(message: Any, kind: str) -> bytes:
    """A protobuf message of type `kind`, given as bytes, an object or a string tensor."""
    if hasattr(message, "__array__") and (array := _as_array(message)).size == 1:
        message = array.item()
    if isinstance(message, (bytes, bytearray, memoryview)):
        return bytes(message)
    found = getattr(getattr(message, "DESCRIPTOR", None), "name", kind)
    if found != kind or not hasattr(message, "SerializeToString"):
        raise TypeError(f"expected a {kind} or its bytes, not {type(message).__name__}")
    return bytes(message.SerializeToString())


def serialized_graph(graph: Any) -> bytes:
    if hasattr(graph, "as_graph_def"):
        # With shapes, TensorBoard labels the edges.
        has_shapes = "add_shapes" in inspect.signature(graph.as_graph_def).parameters
        graph = graph.as_graph_def(add_shapes=True) if has_shapes else graph.as_graph_def()
    return serialized(graph, "GraphDef")


def is_being_traced() -> bool:
    """Whether the caller runs inside `tf.function`, and so only while TensorFlow traces it."""
    inside_function = getattr(sys.modules.get("tensorflow"), "inside_function", None)
    return inside_function is not None and bool(inside_function())


def _as_array(data: Any) -> NDArray[Any]:
    if is_being_traced() and any(map(_has_no_value, sys.modules["tensorflow"].nest.flatten(data))):
        raise TypeError(
            "fastrec.summary cannot read a tensor inside tf.function, where it has no value yet; "
            "return the tensor and log it outside, or use tf.summary"
        )
    if hasattr(data, "detach"):  # PyTorch, perhaps on a GPU or with a gradient.
        data = data.detach().cpu()
        if getattr(data, "is_sparse", False):
            data = data.to_dense()
        if data.is_floating_point() and data.element_size() < 4:
            data = data.float()
        data = data.numpy()
    elif type(data).__name__ == "IndexedSlices":  # TensorFlow's gradient of an embedding.
        data = sys.modules["tensorflow"].convert_to_tensor(data).numpy()
    elif hasattr(data, "numpy"):  # TensorFlow and Keras.
        data = data.numpy()
    elif hasattr(data, "__cuda_array_interface__") and hasattr(data, "get"):  # CuPy.
        data = data.get()
    elif isinstance(data, (list, tuple)) and data and hasattr(data[0], "detach"):
        data = [_as_array(item) for item in data]
    # Not numpy's own type for bytes, which would drop trailing zeros.
    return np.asarray(data, object if isinstance(data, bytes) else None)


def _has_no_value(data: Any) -> bool:
    tf = sys.modules["tensorflow"]
    return bool(tf.is_symbolic_tensor(data) or isinstance(data, tf.Variable))


def _as_numbers(tag: str, data: Any) -> NDArray[Any]:
    array = _as_array(data)
    if array.dtype.isbuiltin == 2 and np.can_cast(array.dtype, np.float32):  # Such as bfloat16.
        return array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{quoted(tag)}: expected real numbers, not {reprlib.repr(data)}")
    return array


def _scaled_to_bytes(tag: str, images: NDArray[Any]) -> Any:
    """Pixels from 0 to 255, scaled as `tf.image.convert_image_dtype` scales them."""
    if images.dtype == np.uint8 or not images.size:
        return images
    if images.dtype.kind == "b":
        return images * np.uint8(255)
    if images.dtype.kind == "f":
        # Unlike `clip`, `fmax` also turns NaN into 0.
        return np.minimum(np.fmax(images, 0), 1) * images.dtype.type(255.5)
    images = np.maximum(images, 0)
    bits, brightest = int(np.iinfo(images.dtype).max).bit_length(), int(images.max())
    if bits < 8:
        return images.astype(np.uint8) * np.uint8(2)
    # Scaled by the range of int32 or int64, 8-bit pixels would all be black.
    if bits > 16 and brightest <= 255:
        return images
    if brightest and not brightest >> (bits - 8):
        warn(
            f"{tag!r}: scaled by the range of {images.dtype}, these images are black; "
            "pass uint8, or floats from 0 to 1"
        )
    return images >> (bits - 8)


def _as_utf8(tag: str, string: object) -> bytes:
    if hasattr(string, "numpy"):  # In a list of tensors.
        string = string.numpy()
    if isinstance(string, str):
        return string.encode(errors="backslashreplace")
    if isinstance(string, bytes):
        return string
    raise TypeError(
        f"{quoted(tag)}: text must be a string or a rectangular array of strings, "
        f"but it holds {reprlib.repr(string)}"
    )
