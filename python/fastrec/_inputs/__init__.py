"""Deciding what a conversion reads: its images, with their labels, masks and boxes."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._arguments import StrPath
from .._native import inputs as native
from .._storage import Location, StorageOptions, locate
from . import masks as masking
from .classes import Classes, Numbering, read_classes
from .images import Images, Progress, Source, is_path, locate_beside
from .label_file import LabelFile
from .labels import (
    Extra,
    Labels,
    add_extra,
    check_extra_keys,
    label_by_folder,
    set_labels,
    values_for,
)

__all__ = ["Classes", "Extra", "Gathered", "LabelFile", "Labels", "Source", "gather"]


class Gathered(NamedTuple):
    table: native.Inputs
    #: The storage of the images and the masks.
    store: Any
    ignored: list[str]
    skipped: list[tuple[str, str]]
    #: The folders and annotation files that were named. A sequence's images are in the table.
    sources: list[str]


def gather(
    src: Source,
    *,
    labels: Labels = "auto",
    classes: Classes = None,
    extra: Extra = None,
    masks: StrPath | None = None,
    boxes: StrPath | None = None,
    layout: str = "default",
    on_error: str = "raise",
    leave_out: Iterable[str] = (),
    storage_options: StorageOptions = None,
    on_progress: Progress = None,
) -> Gathered:
    """List the images and pair them with their annotations. The arguments are `write_dir`'s.

    The files and folders in `leave_out` are treated as absent.
    """
    given, _ = read_classes(classes, storage_options)
    images = Images.of(src, list(leave_out), storage_options, on_progress)
    numbering = Numbering(given, native.reserves_background(layout))
    if isinstance(labels, str) and labels == "auto":
        label_by_folder(images, numbering)
    elif isinstance(labels, str) and labels == "index":
        set_labels(images, np.arange(len(images)), numbering)
    else:
        set_labels(images, values_for(images, "labels", labels), numbering)
    for key, source in (extra or {}).items():
        add_extra(images, key, values_for(images, f"extra[{key!r}]", source))
    skipped = images.finish(on_error)
    sources = [images.root] if images.root else []
    return Gathered(images.table, images.store, images.ignored, skipped, sources)
