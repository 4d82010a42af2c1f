"""Pictures to convert, and short ways to convert and compare them."""

import io
import struct
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import fastrec

# What a camera does to an upright picture for each EXIF orientation.
SIDEWAYS = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, 3),
}
CAT = data.chelsea()


def photo(width=75, height=50):
    return np.asarray(Image.fromarray(CAT).resize((width, height), Image.BICUBIC))


def encoded(picture, format="PNG", **options):
    if isinstance(picture, np.ndarray):
        picture = Image.fromarray(np.ascontiguousarray(picture))
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def decoded(file, mode="RGB"):
    """Pillow's reading of a file."""
    return np.asarray(Image.open(io.BytesIO(file)).convert(mode))


def exif(orientation, byte_order="<"):
    mark = b"II" if byte_order == "<" else b"MM"
    fields = struct.pack(f"{byte_order}HIHHHIHHI", 42, 8, 1, 274, 3, 1, orientation, 0, 0)
    return b"Exif\0\0" + mark + fields


def segment(marker, body):
    return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body


def without_segments(jpeg, marker):
    """A JPEG with no segment of one kind before its first scan."""
    kept, at = jpeg[:2], 2
    while jpeg[at + 1] != 0xDA:
        end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4])
        kept += b"" if jpeg[at + 1] == marker else jpeg[at:end]
        at = end
    return kept + jpeg[at:]


def save(folder, files):
    """Write `{relative path: bytes or text}` under a folder, and return the folder."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def convert(file, name="picture.jpg", **options):
    """The pixels that come back from a dataset of one file."""
    with tempfile.TemporaryDirectory() as folder:
        save(folder, {name: file})
        fastrec.write_dir([Path(folder, name)], Path(folder, "out"), **options)
        return fastrec.Dataset(Path(folder, "out"))[0]["image"]


def difference(ours, theirs):
    """The absolute differences, in levels, between two pictures of one shape."""
    ours, theirs = np.atleast_3d(ours, theirs)
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(float) - theirs)


def psnr(ours, theirs):
    return 10 * np.log10(255**2 / max(np.mean(difference(ours, theirs) ** 2), 1e-10))


def voc_xml(boxes, size=None):
    """PASCAL VOC for `(name, xmin, ymin, xmax, ymax)` boxes and a stated `(width, height)`."""
    stated = "<size><width>{}</width><height>{}</height></size>".format(*size) if size else ""
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    item = "<object><name>{}</name><bndbox>" + corners + "</bndbox></object>"
    return f"<annotation>{stated}{''.join(item.format(*box) for box in boxes)}</annotation>"
