"""From `write_dir`'s arguments to the table of its inputs."""

import errno
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._arguments import StrPath
from .._native import inputs as native
from .._storage import Location, StorageOptions, locate
from .annotations.coco import pair_coco
from .annotations.masks import is_template, pair_by_template, pair_from_folder
from .annotations.voc import pair_voc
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
from .sources.images import Images, Progress, Source, is_path
from .text import compose

__all__ = ["Classes", "Extra", "Gathered", "Labels", "Source", "gather"]

_IMAGE_HOLDER = re.compile(r"(jpe?g|png)?[-_ ]?(images?|imgs?)", re.IGNORECASE)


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
    labels = _checked_labels(labels, storage_options)
    extra = _checked_extra(extra, labels, layout)
    given, given_for_boxes = read_classes(classes, storage_options)
    mask_place = _locate("masks", masks, storage_options)
    box_place = _locate("boxes", boxes, storage_options)
    label_place = locate(labels.path, storage_options) if isinstance(labels, LabelFile) else None
    by_template = mask_place is not None and is_template(mask_place.path)
    mask_folder = [mask_place.path] if mask_place and not by_template else []

    images = Images.of(src, [*leave_out, *mask_folder], storage_options, on_progress)
    if mask_place:
        _pair_masks(images, mask_place, by_template)
    if images.root is not None and (mask_place or box_place):
        if box_place:
            images.forget_folders({os.path.relpath(box_place.path, images.root).partition("/")[0]})
        if _folders_only_hold(images, box_place is not None, given, given_for_boxes):
            images.table.set_labels(np.full(len(images), -1), [])
    background = native.reserves_background(layout)
    # Beside boxes, `classes` can only be meant for the images if those have names.
    numbering = Numbering(given, background, names_only=box_place is not None)
    _label(images, labels, label_place, numbering)
    if box_place:
        for_boxes = given_for_boxes or (None if images.table.classes else given)
        _pair_boxes(images, box_place, Numbering(for_boxes, background))
    for key, source in extra.items():
        add_extra(images, key, values_for(images, f"extra[{key!r}]", source))

    skipped = images.finish(on_error)
    files = [place.path for place in (box_place, label_place) if place]
    sources = [*([images.root] if images.root else []), *mask_folder, *files]
    return Gathered(images.table, images.store, images.ignored, skipped, sources)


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


def _folders_only_hold(
    images: Images, has_boxes: bool, given: list[str] | None, given_for_boxes: list[str] | None
) -> bool:
    """Whether the folders of an annotated dataset, such as JPEGImages, are no classes."""
    folders = images.table.classes
    used = [folders[label] for label in np.unique(images.table.labels()).tolist() if label >= 0]
    is_named = not set(map(compose, used)).isdisjoint(map(compose, given or ()))
    if len(used) == 1 and _IMAGE_HOLDER.fullmatch(used[0]) and not is_named:
        return True
    # A dataset with two lists has image classes, even if this split has only one of them.
    if not has_boxes or given_for_boxes not in (None, given):
        return False
    return len(folders) == 1 or (given is not None and not is_named)


def _pair_boxes(images: Images, place: Location, numbering: Numbering) -> None:
    is_file = os.path.isfile(place.path) if place.store is None else place.path.endswith(".json")
    (pair_coco if is_file else pair_voc)(images, place, numbering)
    labels = images.table.labels()
    if not images.table.classes and (labels == -1).all():
        images.table.set_labels(labels, images.table.box_classes)
