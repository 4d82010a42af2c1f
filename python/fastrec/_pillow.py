"""Pillow as the decoder of the formats that the engine lacks. The engine calls this module."""

import contextlib
import functools
import importlib
import io
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow's names for the formats that the engine recognises, by the engine's names.
_RECOGNISED = {
    "AVIF": "AVIF",
    "HEIC": "HEIF",
    "JPEG XL": "JXL",
    "JXL": "JXL",
    "JPEG 2000": "JPEG2000",
    "Photoshop": "PSD",
    "QOI": "QOI",
    "TIFF": "TIFF",
}
# Only these are tried. Others run programs, as EPS does, or take almost any bytes for an image.
_FORMATS = (*_RECOGNISED.values(), "DDS", "PCX", "PPM", "TGA")
_PLUGINS = {"HEIF": ("pi_heif", "pillow_heif"), "JXL": ("pillow_jxl",)}


def probe(file: bytes, format: str | None) -> tuple[int, int, int, str, bytes, bool] | None:
    """The width, height, channels, type, EXIF block, and whether more pictures follow the first.

    None means that Pillow, or the plugin that the file needs, is not installed.
    """
    image = _open(file, format)
    if image is None:
        return None
    if image.has_transparency_data:
        channels = 2 if image.mode == "LA" else 4
    else:
        channels = 1 if _is_gray(image) else 3
    # Photoshop's frames are the layers of its one picture.
    has_more = image.format != "PSD" and getattr(image, "is_animated", False)
    dtype = {"I": "float32", "F": "float32", "I;16": "uint16"}.get(image.mode[:4], "uint8")
    return *image.size, channels, dtype, bytes(image.info.get("exif") or b""), has_more


def decode(
    file: bytes, format: str | None
) -> tuple[int, int, int, NDArray[Any], int, list[list[int]] | None] | None:
    """The width, height, channels, samples, value of white and RGBA palette, as stored."""
    image = _open(file, format)
    if image is None:
        return None
    # A recompressed JPEG comes back as it was stored, and any other JPEG XL upright.
    if image.format == "JXL" and getattr(image, "jpeg", False):
        from PIL import ImageOps

        ImageOps.exif_transpose(image, in_place=True)
    # Pillow would turn a TIFF by an orientation in its XMP, which other formats ignore.
    image.info.pop("xmp", None)
    image.load()
    white, palette = 65535 if image.mode.startswith("I;16") else 255, None
    if image.mode == "1":
        samples, white = np.asarray(image.convert("L")) >> 7, 1
    elif image.mode == "P":
        image.apply_transparency()
        samples = np.asarray(image)
        palette = np.reshape(image.getpalette("RGBA") or [], (-1, 4)).tolist()
    elif image.has_transparency_data:
        samples = np.asarray(image if image.mode in ("LA", "RGBA") else image.convert("RGBA"))
    else:
        is_plain = image.mode == "RGB" or _is_gray(image)
        samples = np.asarray(image if is_plain else image.convert("RGB"))
    flat = samples.astype(samples.dtype.newbyteorder("="), copy=False).ravel()
    return *image.size, len(flat) // (image.width * image.height), flat, white, palette


def _is_gray(image: "Image") -> bool:
    return image.mode in ("1", "L", "I", "F") or image.mode.startswith("I;16")


def _open(file: bytes, format: str | None) -> "Image | None":
    try:
        from PIL import Image, UnidentifiedImageError
    except ImportError:
        return None
    Image.init()
    needed = _RECOGNISED.get(format or "")
    if needed is not None and needed not in Image.OPEN:
        _load_plugin(needed)
    try:
        return Image.open(io.BytesIO(file), formats=[it for it in _FORMATS if it in Image.OPEN])
    except UnidentifiedImageError:
        if needed in Image.OPEN:
            raise ValueError("its header cannot be read") from None
        return None


@functools.cache
def _load_plugin(format: str) -> None:
    for name in _PLUGINS.get(format, ()):
        with contextlib.suppress(ImportError):
            plugin = importlib.import_module(name)
            # The other plugin registers itself as it is imported.
            if format == "HEIF":
                plugin.register_heif_opener()
            return
