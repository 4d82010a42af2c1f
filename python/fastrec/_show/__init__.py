"""Contact sheets: a look at what a dataset holds."""

import importlib.util
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arguments import StrPath, integer
from .._dataset.base import BaseDataset
from .._errors import Error
from .._native.write import put_file
from .._storage import StorageOptions, locate
from ..transforms._output import Form

if TYPE_CHECKING:
    from PIL.Image import Image

_MOST_TILES = 2500


def contact_sheet(
    dataset: BaseDataset, n: int, path: StrPath | None, storage_options: StorageOptions = None
) -> "Image":
    """Draw `n` records, evenly spaced so that a sorted dataset shows more than its first class."""
    n = _checked_count(n)
    from .drawing import draw_sheet
    from .tiles import read_tile

    if not len(dataset):
        raise Error("the dataset has no records to show")
    count = min(n, len(dataset))
    indices = np.arange(count) * len(dataset) // count
    # One at a time, so that only one photograph is in memory at its full size.
    sheet = draw_sheet((read_tile(dataset, index) for index in indices.tolist()), count)
    if path is not None:
        _save_sheet(sheet, path, storage_options)
    return sheet


def batch_sheet(
    dataset: BaseDataset,
    indices: list[int],
    samples: list[Any],
    forms: Sequence[Form],
    n: int,
    path: StrPath | None,
) -> "Image":
    """Draw the first `n` of a loader's `samples`, which are of `indices`, in every view."""
    n = min(_checked_count(n), len(samples), max(1, _MOST_TILES // len(forms)))
    from .drawing import draw_sheet
    from .loaded import loaded_tiles

    pairs = zip(indices[:n], samples[:n], strict=True)
    tiles = (tile for pair in pairs for tile in loaded_tiles(dataset, *pair, forms))
    sheet = draw_sheet(tiles, n * len(forms), len(forms))
    if path is not None:
        _save_sheet(sheet, path, None)
    return sheet


def _checked_count(n: int) -> int:
    """`n` as a number of tiles, once it is known that they can be drawn."""
    if importlib.util.find_spec("PIL") is None:
        raise ImportError("drawing a contact sheet needs Pillow: pip install pillow", name="PIL")
    return integer("n", n, 1, _MOST_TILES)


def _save_sheet(sheet: "Image", path: StrPath, storage_options: StorageOptions) -> None:
    """Save as a PNG, or as a JPEG where the name asks for one."""
    place, content = locate(path, storage_options), io.BytesIO()
    is_jpeg = place.path.lower().endswith((".jpg", ".jpeg"))
    sheet.save(content, "JPEG" if is_jpeg else "PNG", quality=90)
    if place.store is None:
        Path(place.path).write_bytes(content.getvalue())
    else:
        put_file(*place, content.getvalue())
