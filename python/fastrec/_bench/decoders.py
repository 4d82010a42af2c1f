"""One image file to a square of RGB pixels, or to a JPEG of them, by each library.

Each takes the shortcuts that its library has: a reduced or a less exact decoding, and no
antialiasing where that is the default.
"""

import io
from pathlib import Path
from typing import Any

import numpy as np

from .files import jpeg_frame
from .libraries import opencv

QUALITY = 90


def with_opencv(path: str, side: int, reduced: bool = True) -> Any:
    """The pixels in OpenCV's own order, BGR."""
    cv2 = opencv()
    content, flag = Path(path).read_bytes(), cv2.IMREAD_COLOR
    if reduced and (spare := min(jpeg_frame(content)[:2]) // side) >= 2:
        factor = 8 if spare >= 8 else 4 if spare >= 4 else 2
        flag = getattr(cv2, f"IMREAD_REDUCED_COLOR_{factor}")
    return _resized(opencv_decode(content, flag), side)


def opencv_decode(content: Any, flag: int) -> Any:
    image = opencv().imdecode(np.frombuffer(content, np.uint8), flag)
    if image is None:
        raise ValueError("OpenCV cannot decode one of the images")
    return image


def opencv_raw(path: str, side: int, reduced: bool = True) -> bytes:
    return bytes(_swapped(with_opencv(path, side, reduced)).tobytes())


def opencv_jpeg(path: str, side: int) -> bytes:
    cv2 = opencv()
    return bytes(
        cv2.imencode(".jpg", with_opencv(path, side), [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1]
    )


def with_pillow(path: str, side: int, reduced: bool = True) -> Any:
    from PIL import Image, ImageOps

    with Image.open(path) as image:
        if reduced:
            image.draft("RGB", (side, side))
        ImageOps.exif_transpose(image, in_place=True)
        rgb = image if image.mode == "RGB" else image.convert("RGB")
        return rgb.resize((side, side), Image.Resampling.BILINEAR)


def pillow_raw(path: str, side: int, reduced: bool = True) -> bytes:
    return bytes(with_pillow(path, side, reduced).tobytes())


def pillow_jpeg(path: str, side: int) -> bytes:
    file = io.BytesIO()
    with_pillow(path, side).save(file, "JPEG", quality=QUALITY)
    return file.getvalue()


def with_simplejpeg(path: str, side: int, reduced: bool = True) -> Any:
    """It reads only JPEGs and cannot resize, so OpenCV does the rest."""
    import simplejpeg

    smallest = {"min_height": side, "min_width": side} if reduced else {}
    try:
        content = Path(path).read_bytes()
        image = simplejpeg.decode_jpeg(content, fastdct=True, fastupsample=True, **smallest)
    except ValueError:
        return _swapped(with_opencv(path, side))
    return _resized(image, side)


def simplejpeg_raw(path: str, side: int, reduced: bool = True) -> bytes:
    return bytes(with_simplejpeg(path, side, reduced).tobytes())


def simplejpeg_jpeg(path: str, side: int) -> bytes:
    import simplejpeg

    pixels = with_simplejpeg(path, side)
    return bytes(simplejpeg.encode_jpeg(pixels, QUALITY, colorsubsampling="420", fastdct=True))


def _resized(image: Any, side: int) -> Any:
    return image if image.shape[:2] == (side, side) else opencv().resize(image, (side, side))


def _swapped(image: Any) -> Any:
    return opencv().cvtColor(image, opencv().COLOR_BGR2RGB, image)
