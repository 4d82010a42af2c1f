"""Images that are in memory: an array, or a sequence of arrays, Pillow images and files' bytes."""

import io
import math
import os
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..._native import inputs as native
from ..._text import quoted
from .images import Images

_MOST_BANDS = 64
#: From a position to its image: a file's bytes, pixels, or the text of why there is none.
Fetch = Callable[[int], Any]


def is_array(src: Any) -> bool:
    """An array of paths has one dimension."""
    return getattr(src, "ndim", 0) > 1 and hasattr(src, "dtype")


def holds_image(item: Any) -> bool:
    if isinstance(item, bytes):
        return 0 in item
    return isinstance(item, bytearray | memoryview) or is_array(item) or _is_pillow(item)


def list_fetched(fetch: Fetch, sizes: Any, paths: Iterable[str] | None = None) -> Images:
    """`sizes` has each image's number of bytes. The paths are by default the positions."""
    paths = map(str, range(len(sizes))) if paths is None else paths
    sizes = np.asarray(sizes, np.uint64)
    return Images(None, None, native.list_memory(lambda rows: list(map(fetch, rows)), paths, sizes))


def list_array(array: Any) -> Images:
    """Images are taken out a few at a time, so the array may be mapped from a disk."""
    shape, dtype = tuple(array.shape), np.asarray(array[:0]).dtype
    if not _is_of_pixels(dtype):
        raise TypeError(f"src: {_why_not_pixels(shape[1:], dtype)}")
    if _why_not_pixels(shape[1:], dtype):
        raise ValueError(
            f"src must have the shape (N, H, W) or (N, H, W, C) with few channels, not {shape}"
            + "; for channels first, give src.transpose(0, 2, 3, 1)" * (len(shape) == 4)
        )
    if len(shape) == 3 and shape[2] in (1, 3, 4) and shape[1] > 4:
        raise ValueError(
            f"src has the shape {shape}; if it is one image, give [src], and if it is {shape[0]} "
            f"grey images of {shape[1]}x{shape[2]}, give src[..., None]"
        )
    sizes = np.full(shape[0], math.prod(shape[1:]) * dtype.itemsize)
    return list_fetched(lambda row: as_pixels(array[row]), sizes)


def list_sequence(items: Sequence[Any]) -> Images:
    if set(map(type, items)) == {bytes}:
        return list_fetched(items.__getitem__, list(map(len, items)))
    if path := next((item for item in items if isinstance(item, str | os.PathLike)), None):
        raise TypeError(f"src mixes images with paths, such as {quoted(path)}")
    # Pillow reads a file at first use, which two threads must not do to one image at once.
    locks = [threading.Lock() for _ in range(61)]

    def fetch(row: int) -> Any:
        with locks[id(items[row]) % len(locks)]:
            return as_image(items[row])

    return list_fetched(fetch, list(map(_size_of, items)))


def as_image(item: Any) -> Any:
    """One of the things that a `Fetch` returns."""
    if isinstance(item, bytes | bytearray | memoryview):
        return bytes(item)
    if _is_pillow(item):
        try:
            return _from_pillow(item)
        except Exception as error:  # Each of Pillow's plugins has errors of its own.
            return f"Pillow cannot read it: {error}"
    return as_pixels(item) if is_array(item) else f"it is {item!r:.60}, not an image"


def as_pixels(item: Any) -> Any:
    pixels = np.ascontiguousarray(item)
    is_plain = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if is_plain and pixels.size and pixels.dtype == np.uint8:
        return np.atleast_3d(pixels)
    if reason := _why_not_pixels(pixels.shape, pixels.dtype):
        return reason
    np.save(file := io.BytesIO(), pixels)
    return file.getvalue()


def _is_of_pixels(dtype: Any) -> bool:
    """Wide integers are what numpy makes of any whole numbers, so they say nothing of the range."""
    return bool(dtype.name in ("uint8", "uint16", "int16", "float16", "float32", "float64"))


def _why_not_pixels(shape: tuple[int, ...], dtype: Any) -> str:
    if not _is_of_pixels(dtype):
        return f"the array holds {dtype}; convert it to uint8, uint16 or float32"
    bands = math.prod(shape[2:])
    has_bands_first = bands > 4 and shape[0] <= 4 < shape[1]
    if len(shape) not in (2, 3) or 0 in shape or bands > _MOST_BANDS or has_bands_first:
        return f"the array has the shape {shape}, not (H, W) or (H, W, C) with few channels"
    return ""


def _from_pillow(image: Any) -> Any:
    """The pixels of an upright 8-bit grey or colour image, or else the bytes of a PNG or TIFF.

    A file keeps the palette, bit depth, transparent colour and orientation for the engine to apply.
    """
    image.load()
    exif = image.getexif()
    if image.mode not in ("1", "L", "LA", "P", "RGB", "RGBA", "I", "I;16", "I;16B", "F"):
        image = image.convert("RGBA" if image.mode.endswith(("A", "a")) else "RGB")
    orientation = exif.get(0x0112, 1)
    if (
        image.mode in ("L", "LA", "RGB", "RGBA")
        and orientation == 1
        and "transparency" not in image.info
    ):
        return as_pixels(image)
    file, tags = io.BytesIO(), type(exif)()
    tags[0x0112] = orientation
    if image.mode in ("I", "F"):
        image.save(file, "TIFF", exif=tags, compression="raw")
    else:
        image.save(file, "PNG", exif=tags, compress_level=1)
    return file.getvalue()


def _is_pillow(item: Any) -> bool:
    return isinstance(item, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def _size_of(item: Any) -> int:
    if _is_pillow(item):
        return int(item.width * item.height * len(item.getbands()))
    return math.prod(item.shape) if is_array(item) else len(item) if holds_image(item) else 0
