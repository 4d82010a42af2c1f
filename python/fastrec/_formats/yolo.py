"""YOLO datasets, as Ultralytics resolves them and as Roboflow and CVAT export them."""

import os
import posixpath
import re
from dataclasses import replace
from functools import partial
from typing import Any

from .._inputs.annotations.boxes import store_boxes
from .._inputs.annotations.reader import AnnotationPath
from .._inputs.annotations.yolo import read_own_labels
from .._inputs.annotations.yolo_config import YoloConfig, choose_config, is_config, read_config
from .._inputs.annotations.yolo_paths import LabelFiles, are_yolo_lines, label_files
from .._inputs.classes import Numbering
from .._inputs.matching import spelling
from .._inputs.problems import InputError, warn
from .._inputs.sources.images import is_path
from .._inputs.sources.places import is_folder
from .._inputs.text import TextDecoder
from .._native import inputs as native
from .._storage import Location
from .class_folders import split_folders
from .format import IMAGE_FILE, Claim, Contents, Format, Level, Splits, Subset, refuse_merging

_NAME = "YOLO"
_CVAT_FOLDER = re.compile(r"obj_(\w+)_data")
_SAMPLE = 32


def _claim(contents: Contents) -> Claim | None:
    images, request = contents.images, contents.request
    if not request.reads_annotations or request.boxes or not contents.ending("txt"):
        return None
    config, labels = _config_in(contents), label_files(images, only_listed=True)
    paired = [file for file, rows in zip(labels.files, labels.rows, strict=True) if rows]
    folder = AnnotationPath(labels.folder, request.decoder, listed=paired)
    texts = [text for text in folder.read(paired[:: len(paired) // _SAMPLE + 1]) if text]
    has_names = config or contents.named("obj.names", "classes.txt", "_darknet.labels")
    if not (
        are_yolo_lines(texts) or (config and config.splits) or (paired and has_names and not texts)
    ):
        return None
    evidence = posixpath.basename(config.file.path) if config else paired[0]
    return Claim(evidence, partial(_read, contents, config, labels))


def _config_in(contents: Contents) -> YoloConfig | None:
    files = contents.ending("yaml", "yml")
    depth = min((file.count("/") for file in files), default=0)
    places = [contents.root.inside(file) for file in files if file.count("/") == depth]
    return choose_config(places, contents.request.decoder)


def _read(contents: Contents, config: YoloConfig | None, labels: LabelFiles | None) -> None:
    images, home = contents.images, spelling(contents.root.path)
    subsets = {found[1] for name in images.used_classes() if (found := _CVAT_FOLDER.match(name))}
    refuse_merging(images.shown, sorted(subsets))
    if config:
        taken = _images_by_split(config, contents, home)
        refuse_merging(config.file.path, {paths: name for name, paths in taken.items()}.values())
        if taken and len(kept := next(iter(taken.values()))) < len(images):
            contents.keep_only(kept.__contains__)
            labels = None
    images.read_boxes = partial(_read_boxes, contents, config, labels)


def _images_by_split(
    config: YoloConfig, contents: Contents, home: str
) -> dict[str, frozenset[str]]:
    """The listed images that each split of `config` has, if it has any."""
    taken, decoder = {}, contents.request.decoder
    for name, entries in config.splits:
        places = list(filter(None, map(config.find, entries)))
        folders = tuple(f"{spelling(place.path)}/" for place in places if is_folder(place))
        lists = (_named_images(config, it, decoder) for it in places if not is_folder(it))
        named = {spelling(path) for paths in lists for path in paths}
        contents.images.files_read += (spelling(place.path) for place in places)
        taken[name] = frozenset(
            path
            for path in contents.images.paths
            if (whole := f"{home}/{path}").startswith(folders) or whole in named
        )
    return {name: paths for name, paths in taken.items() if paths}


def _read_boxes(
    contents: Contents, config: YoloConfig | None, labels: LabelFiles | None, numbering: Numbering
) -> None:
    images, decoder = contents.images, contents.request.decoder
    found = read_own_labels(images, labels or label_files(images), config, decoder, numbering)
    store_boxes(images, found, numbering)


def _describe(file: Level) -> Splits | None:
    if not is_config(file.place.path):
        return None
    return _splits_of(read_config(file.place, file.decoder), file.decoder)


def _splits(level: Level) -> Splits | None:
    # A YAML file that lies in `src` is used unless the boxes come from somewhere else.
    if level.boxes is None or (is_path(level.boxes) and is_config(os.fsdecode(level.boxes))):
        places = [level.place.inside(file) for file in level.files if is_config(file)]
        if (config := choose_config(places, level.decoder)) and config.splits:
            return _splits_of(config, level.decoder)
    found = filter(None, map(_CVAT_FOLDER.fullmatch, level.folders))
    if subsets := {it[1]: level.place.inside(it[0]).path for it in found}:
        return Splits(subsets, subsets if "obj.names" in level.files else None)
    if level.boxes is None and (labels := level.inside("labels")) and _holds_text(labels):
        images = level.inside("images")
        if folders := split_folders(images) if images else {}:
            return Splits({name: Subset(it, _NAME, _mirror) for name, it in folders.items()})
    return None


def _holds_text(labels: Level) -> bool:
    folders = (labels.at(labels.place.inside(name)) for name in labels.folders)
    return any(file.endswith(".txt") for folder in folders for file in folder.files)


def _mirror(contents: Contents) -> None:
    if contents.request.reads_annotations:
        contents.images.read_boxes = partial(_read_boxes, contents, None, None)
        contents.images.has_own_annotations = True


def _splits_of(config: YoloConfig, decoder: TextDecoder) -> Splits:
    file, splits, lists = config.file, {}, list[str]()
    for name, entries in config.splits:
        places = [config.find(entry) for entry in entries]
        if None in places:
            missing = entries[places.index(None)]
            # Roboflow lists all three splits, even one that it did not export.
            if any(places):
                raise InputError(f"{file.path}: there is no {missing}, which is a part of {name!r}")
            warn(f"{file.path}: the split {name!r} is left out, because there is no {missing}")
        elif source := _source(config, list(filter(None, places)), decoder):
            splits[name] = source
            lists += (place.path for place in places if place and not is_folder(place))
    if not splits:
        raise InputError(
            f"{file.path}: it names no `train`, `val` or `test` whose images are there"
        )
    return Splits(splits, file.path, lists)


def _source(config: YoloConfig, places: list[Location], decoder: TextDecoder) -> Any:
    """One folder, or else the paths of the images in several folders or lists. It may be empty."""
    if len(places) == 1 and is_folder(places[0]):
        is_empty = places[0].store is None and not _has_entries(places[0].path)
        return None if is_empty else places[0].path
    paths: list[str] = []
    for place in places:
        if is_folder(place):
            listed = native.list_folder(*place, [], None)[0]
            paths += (posixpath.join(place.path, path) for path in listed.paths())
        else:
            paths += _named_images(config, place, decoder)
    return paths


def _has_entries(folder: str) -> bool:
    with os.scandir(folder) as entries:
        return any(entries)


def _named_images(config: YoloConfig, file: Location, decoder: TextDecoder) -> list[str]:
    """The file itself if it is an image, and otherwise the images that its lines name."""
    if IMAGE_FILE.fullmatch(file.path):
        return [file.path]
    # A line starts from the list's own folder, or else from the dataset's root.
    beside = replace(config, file=file, base="")
    lines = [line.strip().replace("\\", "/") for line in decoder.read(file).splitlines()]
    names = [posixpath.split(line) for line in lines if line]
    homes = {home: beside.find(home) or config.find(home) for home in {home for home, _ in names}}
    return [posixpath.join(it.path if (it := homes[home]) else home, name) for home, name in names]


YOLO = Format(_NAME, describe=_describe, splits=_splits, claim=_claim, is_annotated=True)
