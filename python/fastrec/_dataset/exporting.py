"""Exporting a dataset as image files, whole or not at all."""

import errno
import json
import os
import tempfile
from typing import Any

from .._arguments import StrPath
from .._native import records as _native
from .._progress import is_watched, progress_bar
from .._storage import locate
from .._text import quoted
from ..features import Mask, Raw, Tensor
from .base import BaseDataset
from .objects import category_ids, label_shift


def export(ds: BaseDataset, folder: StrPath) -> None:
    location = locate(folder)
    if location.store is not None or not location.path:
        raise ValueError(f"export writes to a local folder, not to {quoted(location.path)}")
    target = os.path.realpath(location.path)
    _check_vacant(target, location.path)
    declared, parent = json.dumps(_declared_keys(ds)), os.path.dirname(target)
    os.makedirs(parent, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix=".fastrec-export-", dir=parent) as stage,
        progress_bar(is_watched(), "exporting", "images", total=len(ds)) as on_progress,
    ):
        # A temporary folder is private, but one made inside it has the usual permissions.
        os.mkdir(new := os.path.join(stage, "new"))
        _native.export(ds._records._set, ds._subset, declared, new, on_progress)
        _write_class_lists(ds, new)
        if os.path.isdir(target):
            os.rmdir(target)
        os.rename(new, target)


def _write_class_lists(ds: BaseDataset, folder: str) -> None:
    """The table has the labels of boxes, and multi-hot labels, as numbers alone."""
    lists = {"classes": ds.classes, "box_classes": ds._source._set.box_classes}
    if ds.box_classes or "labels" in ds._selection.implied:
        with open(os.path.join(folder, "classes.json"), "x", encoding="utf-8") as file:
            json.dump(lists, file)


def _check_vacant(target: str, shown: str) -> None:
    if not os.path.exists(target):
        return
    if not os.path.isdir(target) or os.listdir(target):
        raise FileExistsError(errno.EEXIST, "exists already; choose an empty or new folder", shown)
    if os.path.ismount(target) or os.path.samefile(target, os.curdir):
        why = "is a mount point or the working directory; name a new folder inside it"
        raise FileExistsError(errno.EEXIST, why, shown)


def _declared_keys(ds: BaseDataset) -> dict[str, Any]:
    """The first image, the first mask and the label among the features that the user declared."""
    keys: dict[str, Any] = {"category_ids": (category_ids(ds._source), label_shift(ds._source))}
    has_layout = ds._selection.features is None and ds._has_layout_image()
    for name, feature in ds._selection.declared.items():
        key = feature.key or name
        if isinstance(feature, Mask):
            keys.setdefault("mask", key)
        elif feature._is_picture() and "image" not in keys and not has_layout:
            keys["image"] = key
            if isinstance(feature, Raw | Tensor):
                sides = (*(feature.shape or ()), 1)[:3] if isinstance(feature, Raw) else None
                keys["array"] = feature.dtype, sides
        elif name == "label":
            keys["label"] = key
    return keys
