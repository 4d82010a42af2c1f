"""Giving the images of any source their labels, masks, boxes and extra features."""

import contextlib
import errno
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._arguments import StrPath
from .._layouts import BACKGROUNDS
from .._native import layouts
from .._storage import Location, StorageOptions
from .._text import quoted
from .annotations.boxes import attach_boxes
from .annotations.masks import is_template, pair_by_function, pair_by_template, pair_from_folder
from .annotations.reader import AnnotationPath
from .annotations.table import attach_table
from .captions import read_coco_captions
from .classes import Numbering, read_classes
from .labels import multi_label
from .labels.csv_labels import read_csv
from .labels.folders import find_class_level, label_by_folder, refuse_splits
from .labels.given import (
    Extra,
    Labels,
    add_extra,
    check_extra_keys,
    set_labels,
    values_for,
)
from .labels.json_lines import is_json_lines, read_json_lines
from .labels.label_file import FileLabels, LabelFile, extra_columns, frame_as_csv, is_frame
from .matching import IMAGE_HOLDER, refuse_other_split
from .options import SampleOptions
from .problems import InputError
from .sharing import SharedBySplits
from .sources.images import Images, OwnLabels, is_path
from .sources.own import keep_own_boxes, keep_own_labels
from .sources.places import locate_input, object_store_of, pinned
from .tables.rows import is_table_file
from .text import TextDecoder, compose


class Annotations:
    """The options that describe the images, with their files found before any image is listed."""

    def __init__(self, options: SampleOptions, layout: str, shared: SharedBySplits | None) -> None:
        storage_options, masks = options.storage_options, options.masks
        self._options, self._layout = storage_options, layout
        self._shared = shared or SharedBySplits()
        self.decoder, self._box_format = TextDecoder(options.text_encoding), options.box_format
        self._labels = labels = _checked_labels(options.labels, storage_options)
        self._extra = _checked_extra(options.extra, labels, layout)
        #: The names of all the extra features.
        self.extra = [
            *self._extra,
            *(extra_columns(labels) if isinstance(labels, LabelFile) else ()),
        ]
        self._classes = read_classes(options.classes, storage_options, self.decoder)
        self.given_classes = self._classes[0]
        self._mask_function = masks if callable(masks) else None
        self._masks = None if callable(masks) else _locate("masks", masks, storage_options)
        self.boxes = _locate("boxes", options.boxes, storage_options)
        file = labels.path if isinstance(labels, LabelFile) and is_path(labels.path) else None
        self._file = _locate("labels", file, storage_options)
        #: The folders that a listing of the images must pass over.
        self.leave_out = (
            [self._masks.path] if self._masks and not is_template(self._masks.path) else []
        )
        #: The files and folders that were named.
        self.paths = self.leave_out + [place.path for place in (self.boxes, self._file) if place]

    def pair_masks(self, images: Images) -> None:
        """This comes first, because masks may have been listed as images."""
        for argument, place in (
            ("masks", self._masks if self.leave_out else None),
            ("boxes", self.boxes),
        ):
            if place and not self._shared.serves_all(argument):
                refuse_other_split(argument, place.path, images)
        if self._mask_function:
            pair_by_function(images, self._mask_function, self._options)
        elif self._masks and not images.has_listed_masks:
            _pair_masks(images, self._masks, by_template=not self.leave_out)
        self._shared.report_orphans(images, "masks")

    def attach(self, images: Images, shares_folder: bool) -> None:
        """With `shares_folder`, a split takes only the images that its own files list."""
        boxes, (given, given_for_boxes), shared = self.boxes, self._classes, self._shared
        has_annotations = self._masks or self._mask_function or boxes or shared.has_own_annotations
        if images.root is not None and has_annotations:
            self._drop_folders_that_are_not_classes(images, images.root)
        shared.has_own_annotations |= bool(images.read_boxes or images.table.has_masks)
        background = layouts.reserves_background(self._layout)
        with images.taking_listed_only(shares_folder and not shared.serves_all("labels")):
            # Beside boxes, `classes` can only be meant for the images if those have names.
            has_boxes = bool(boxes or images.read_boxes)
            self._label(images, Numbering(given, background, names_only=has_boxes))
        shared.report_orphans(images, "labels")
        for_boxes = given_for_boxes or (None if images.table.classes else given)
        if boxes:
            with images.taking_listed_only(shares_folder and not shared.serves_all("boxes")):
                self._attach_boxes(images, boxes, Numbering(for_boxes, background))
            shared.report_orphans(images, "boxes")
        elif images.read_boxes:
            images.read_boxes(Numbering(for_boxes, background))
            images.report_unpaired()
        elif images.own_boxes:
            keep_own_boxes(images, images.own_boxes, Numbering(for_boxes, background))
        elif self._layout == "detection" and images.table.classes and 0 in images.table.labels():
            first = images.table.classes[0]
            if first.lower() not in BACKGROUNDS:
                raise InputError(
                    f"the label 0 ({first!r}) is the background to the Object Detection API; "
                    "count the labels from 1, and start classes with 'background'"
                )
        for key, source in self._extra.items():
            if key in (images.columns or ()):
                add_extra(images, key, images.current(source))
            else:
                add_extra(images, key, values_for(images, f"extra[{key!r}]", source))

    def _attach_boxes(self, images: Images, place: Location, numbering: Numbering) -> None:
        source = AnnotationPath(place, self.decoder)
        if is_table_file(place.path):
            attach_table(images, source, self._box_format, numbering)
        else:
            attach_boxes(images, source, numbering)

    def _drop_folders_that_are_not_classes(self, images: Images, root: str) -> None:
        """The folders of an annotated dataset, such as JPEGImages, may merely hold its files."""
        given, given_for_boxes = self._classes
        if self.boxes:
            with contextlib.suppress(ValueError):  # They may be on different drives of Windows.
                images.forget_folders({os.path.relpath(self.boxes.path, root).split(os.sep)[0]})
        folders, used = images.table.classes, images.used_classes()
        is_named = not set(map(compose, used)).isdisjoint(map(compose, given or ()))
        is_holder = len(used) == 1 and IMAGE_HOLDER.fullmatch(used[0]) and not is_named
        # The dataset has image classes, even if this split has only one of them.
        has_classes = self._shared.folders_are_classes or given_for_boxes not in (None, given)
        is_doubtful = len(folders) == 1 or (given is not None and not is_named)
        if is_holder or (self.boxes and not has_classes and is_doubtful):
            if isinstance(self._labels, str) and self._labels == "auto":
                refuse_splits(images, find_class_level(images).names)
            images.table.set_labels(np.full(len(images), -1), [])
        elif used:
            self._shared.folders_are_classes = True

    def _label(self, images: Images, numbering: Numbering) -> None:
        labels: Any = self._labels
        values: Any = None
        if isinstance(labels, LabelFile):
            found = self._read_file(images, labels, numbering)
            for key, column in found.extra.items():
                add_extra(images, key, column)
            if labels.multi_label and found.labels is None:
                raise InputError(f"{self._file_name}: multi_label=True, but no column holds labels")
            if found.labels is not None and (labels.multi_label or found.classes):
                own = OwnLabels(found.labels, list(found.classes), labels.multi_label)
                keep_own_labels(images, own, numbering, self._file_name)
                return
            values = found.labels
        elif labels is None:
            values = np.full(len(images), -1)
        elif not isinstance(labels, str):
            values = values_for(images, "labels", labels)
        elif labels == "index":
            values = np.arange(len(images))
        if values is None and images.own_labels:
            keep_own_labels(images, images.own_labels, numbering)
        elif values is None:
            label_by_folder(images, numbering, self._shared)
        else:
            set_labels(images, values, numbering)

    @property
    def _file_name(self) -> str:
        return self._file.path if self._file else "the DataFrame"

    def _read_file(self, images: Images, choice: LabelFile, numbering: Numbering) -> FileLabels:
        path, given = self._file_name, numbering.given
        if self._file is None:
            return read_csv(images, choice, path, frame_as_csv(choice.path), given)
        if path.lower().endswith(".json"):
            read_coco_captions(images, self._file, self.decoder)
            return FileLabels(None, {})
        read = read_json_lines if is_json_lines(path) else read_csv
        return read(images, choice, path, self.decoder.read(self._file), given)


def _locate(argument: str, path: StrPath | None, options: StorageOptions) -> Location | None:
    if path is not None and not is_path(path):
        raise TypeError(f"{argument} must be a path, not {type(path).__name__}")
    if path is None:
        return None
    place = locate_input(path, options)
    return place if argument == "masks" and is_template(place.path) else pinned(place)


def _checked_labels(labels: Any, options: StorageOptions) -> Labels:
    choices = "'auto', 'index', None, a CSV file, a LabelFile, a sequence, a mapping or a function"
    if labels is None or (isinstance(labels, str) and labels in ("auto", "index")):
        return labels
    # One column without names of images is a sequence of labels.
    if is_frame(labels) and (labels.shape[1] > 1 or labels.index.dtype.kind not in "iu"):
        return LabelFile(labels)
    if not is_path(labels):
        if not (isinstance(labels, LabelFile | Iterable) or callable(labels)):
            raise TypeError(f"labels must be {choices}, not {quoted(labels)}")
        return labels  # type: ignore[no-any-return]
    path, store = locate_input(labels, options)
    if store is None and not os.path.exists(path):
        if "." in path or "/" in path:
            raise FileNotFoundError(errno.ENOENT, "No such file of labels", path)
        raise ValueError(f"labels must be {choices}, not {quoted(labels)}")
    return LabelFile(os.fsdecode(labels))


def _checked_extra(extra: Extra, labels: Labels, layout: str) -> Mapping[str, Any]:
    if not isinstance(extra, Mapping | None):
        raise TypeError(
            f"extra must map feature names to their values, not be a {type(extra).__name__}"
        )
    columns = extra_columns(labels) if isinstance(labels, LabelFile) else {}
    check_extra_keys([*columns, *(extra or {})], layout)
    if (
        isinstance(labels, LabelFile)
        and labels.multi_label
        and multi_label.KEY in (*columns, *(extra or {}))
    ):
        raise ValueError("extra: multi_label=True stores 'labels' itself; choose another name")
    return extra or {}


def _pair_masks(images: Images, place: Location, by_template: bool) -> None:
    is_relative = by_template and place.store is None and not os.path.isabs(place.path)
    if not is_relative and (object_store_of(place.store) is None) != (
        object_store_of(images.store) is None
    ):
        raise ValueError("masks and images must both be local files, or both be in an object store")
    if by_template:
        pair_by_template(images, place)
    else:
        pair_from_folder(images, place)
