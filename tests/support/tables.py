"""Records with known values, and the true sizes of image files."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import fastrec

from .tfrecord import write_foreign


def foreign(path, rows, compression=None):
    """A file of these dicts of features, with nothing beside it."""
    return write_foreign(path, list(map(fastrec.encode_example, rows)), compression)


def counting(path, count, **options):
    """A dataset whose feature `n` is the record's number."""
    with fastrec.Writer(path, **options) as writer:
        writer.write_columns({"n": np.arange(count)})
    return fastrec.Dataset(path)


def source_sizes(ds):
    table = ds.columns("path", "source_height", "source_width")
    return {path: (height, width) for path, height, width in zip(*table.values(), strict=True)}


def upright_sizes(folder, paths):
    """The height and width of each file as Pillow shows it."""
    return {it: ImageOps.exif_transpose(Image.open(Path(folder, it))).size[::-1] for it in paths}


def as_lists(table):
    return {name: values.tolist() for name, values in table.items()}
