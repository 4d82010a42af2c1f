"""Giving the images of any source their labels, masks, boxes and extra features."""

import errno
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._arguments import StrPath
from .._native import inputs as native
from .._storage import Location, StorageOptions, locate
from .annotations.boxes import attach_boxes
from .annotations.masks import is_template, pair_by_template, pair_from_folder
from .classes import Classes, Numbering, read_classes
from .labels.csv_labels import read_label_file
from .labels.given import (
    Extra,
    Labels,
    add_extra,
    check_extra_keys,
    label_by_folder,
    set_labels,
    values_for,
)
from .labels.label_file import LabelFile, extra_columns
from .sources.images import Images, is_path
from .text import compose

_IMAGE_HOLDER = re.compile(r"(jpe?g|png)?[-_ ]?(images?|imgs?)", re.IGNORECASE)


class Annotations:
    """Those of `write_dir`'s arguments that describe the images, checked before any listing."""

    def __init__(
        self,
        *,
        labels: Labels = "auto",
        classes: Classes = None,
        extra: Extra = None,
        masks: StrPath | None = None,
        boxes: StrPath | None = None,
        layout: str = "default",
        storage_options: StorageOptions = None,
    ) -> None:
        self._labels = labels = _checked_labels(labels, storage_options)
        self._extra = _checked_extra(extra, labels, layout)
        self._classes = read_classes(classes, storage_options)
        self._masks = _locate("masks", masks, storage_options)
        self._boxes = _locate("boxes", boxes, storage_options)
        self._file = locate(labels.path, storage_options) if isinstance(labels, LabelFile) else None
        self._background = native.reserves_background(layout)
        #: The folders that a listing of the images must pass over.
        self.leave_out = (
            [self._masks.path] if self._masks and not is_template(self._masks.path) else []
        )
        #: The files and folders that were named.
        self.paths = self.leave_out + [place.path for place in (self._boxes, self._file) if place]

    def attach(self, images: Images) -> None:
        masks, boxes, (given, given_for_boxes) = self._masks, self._boxes, self._classes
        if masks:
            _pair_masks(images, masks, by_template=not self.leave_out)
        if images.root is not None and (masks or boxes):
            if boxes:
                images.forget_folders({os.path.relpath(boxes.path, images.root).partition("/")[0]})
            if _folders_are_not_classes(images, boxes is not None, given, given_for_boxes):
                images.table.set_labels(np.full(len(images), -1), [])
        # Beside boxes, `classes` can only be meant for the images if those have names.
        numbering = Numbering(given, self._background, names_only=boxes is not None)
        _label(images, self._labels, self._file, numbering)
        if boxes:
            for_boxes = given_for_boxes or (None if images.table.classes else given)
            attach_boxes(images, boxes, Numbering(for_boxes, self._background))
        for key, source in self._extra.items():
            add_extra(images, key, values_for(images, f"extra[{key!r}]", source))


def _locate(argument: str, path: StrPath | None, options: StorageOptions) -> Location | None:
    if path is not None and not is_path(path):
        raise TypeError(f"{argument} must be a path, not {type(path).__name__}")
    return None if path is None else locate(path, options)


def _checked_labels(labels: Any, options: StorageOptions) -> Labels:
    choices = "'auto', 'index', None, a CSV file, a LabelFile, a sequence, a mapping or a function"
    if labels is None or (isinstance(labels, str) and labels in ("auto", "index")):
        return labels
    if not is_path(labels):
        if not (isinstance(labels, LabelFile | Iterable) or callable(labels)):
            raise TypeError(f"labels must be {choices}, not {labels!r}")
        return labels  # type: ignore[no-any-return]
    path, store = locate(labels, options)
    if store is None and not os.path.exists(path):
        if "." in path or "/" in path:
            raise FileNotFoundError(errno.ENOENT, "No such file of labels", path)
        raise ValueError(f"labels must be {choices}, not {labels!r}")
    return LabelFile(path)


def _checked_extra(extra: Extra, labels: Labels, layout: str) -> Mapping[str, Any]:
    if not isinstance(extra, Mapping | None):
        raise TypeError(
            f"extra must map feature names to their values, not be a {type(extra).__name__}"
        )
    columns = extra_columns(labels) if isinstance(labels, LabelFile) else {}
    check_extra_keys([*columns, *(extra or {})], layout)
    return extra or {}


def _pair_masks(images: Images, place: Location, by_template: bool) -> None:
    is_relative = by_template and place.store is None and not os.path.isabs(place.path)
    if not is_relative and (place.store is None) != (images.store is None):
        raise ValueError("masks and images must both be local files, or both be in an object store")
    if by_template:
        pair_by_template(images, place.path)
    else:
        pair_from_folder(images, place)


def _label(images: Images, labels: Any, file: Location | None, numbering: Numbering) -> None:
    values: Any = None
    if isinstance(labels, LabelFile) and file:
        values, extra = read_label_file(images, labels, file, numbering.given)
        for key, column in extra.items():
            add_extra(images, key, column)
    elif labels is None:
        values = np.full(len(images), -1)
    elif not isinstance(labels, str):
        values = values_for(images, "labels", labels)
    elif labels == "index":
        values = np.arange(len(images))
    if values is None:
        label_by_folder(images, numbering)
    else:
        set_labels(images, values, numbering)


def _folders_are_not_classes(
    images: Images, has_boxes: bool, given: list[str] | None, given_for_boxes: list[str] | None
) -> bool:
    """Whether the folders of an annotated dataset, such as JPEGImages, merely hold its files."""
    folders = images.table.classes
    used = [folders[label] for label in np.unique(images.table.labels()).tolist() if label >= 0]
    is_named = not set(map(compose, used)).isdisjoint(map(compose, given or ()))
    if len(used) == 1 and _IMAGE_HOLDER.fullmatch(used[0]) and not is_named:
        return True
    # A dataset with two lists has image classes, even if this split has only one of them.
    if not has_boxes or given_for_boxes not in (None, given):
        return False
    return len(folders) == 1 or (given is not None and not is_named)
