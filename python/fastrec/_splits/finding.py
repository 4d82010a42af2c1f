"""Finding the splits that a folder, an archive or a YOLO data.yaml holds."""

import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._errors import ImageError
from .._inputs.annotations.yolo_config import (
    CONFIG_NAMES,
    YoloConfig,
    is_config,
    read_config,
    read_if_config,
)
from .._inputs.matching import SPLIT, spelling
from .._inputs.options import SampleOptions
from .._inputs.problems import InputError, some_of, warn
from .._inputs.sources.images import is_path
from .._inputs.sources.places import ARCHIVE, is_folder, locate_input
from .._inputs.sources.split_names import missing_shards
from .._inputs.text import TextDecoder
from .._native import inputs as native
from .._storage import Location

_CVAT_FOLDER = re.compile(r"obj_(\w+)_data")
#: Hugging Face numbers a split's files, and then the split may have any name.
_NUMBERED_PARQUET = re.compile(r"(.+?)-\d+-of-\d+.*\.parquet", re.IGNORECASE)
_PARQUET = re.compile(r"([^-.]+).*\.parquet", re.IGNORECASE)
_NUMBERED_ARCHIVE = re.compile(r"(.*?\D)[-_. ]?(\d+)(-of-\d+)?")
_IMAGE_FILE = re.compile(r".*\.(jpe?g|png|webp|bmp|gif|tiff?)", re.IGNORECASE)
#: Folders that hold the splits though others lie beside them.
_HOLDERS = ("images", "data")
_MOST_WRAPPERS = 8


def find_splits(
    src: Any, dst: Location, options: SampleOptions, masks: Any, boxes: Any
) -> tuple[dict[str, Any], Any]:
    """Each split's source, and `boxes` or else the boxes that the layout of `src` implies.

    `masks` and `boxes` are as `write_splits` takes them, so they may be dicts by split.
    """
    if isinstance(src, Mapping):
        return dict(src), boxes
    if not is_path(src):
        raise ValueError("this src names no splits; give fractions, or a dict of sources by name")
    place = start = locate_input(src, options.storage_options)
    if is_config(place.path):
        return _from_yolo(place, options, boxes)
    unread = None
    for _ in range(_MOST_WRAPPERS):
        folders, files = _children(place, dst)
        config = next((name for name in CONFIG_NAMES if name in files), None)
        if config and _is_yolo(place.inside(config), options, boxes):
            return _from_yolo(place.inside(config), options, boxes)
        if splits := _splits_among(place, folders, files, options):
            shards = [
                path for source in splits.values() if isinstance(source, list) for path in source
            ]
            for path, reason in missing_shards(shards) if options.on_error == "raise" else ():
                raise ImageError(path, f"{reason}; on_error='skip' converts the others")
            _warn_of_left_out(place, folders, files, splits, masks)
            if boxes is None and "obj.names" in files:
                boxes = splits
            if boxes is None and unread:
                _refuse_unread_boxes(*unread)
            return splits, boxes
        if "images" in folders and "labels" in folders:
            unread = place, files
        inner = folders if len(folders) == 1 else [name for name in _HOLDERS if name in folders]
        if not inner:
            break
        place = place.inside(inner[0])
    found = [name for names in _children(start, dst) for name in names]
    raise InputError(
        f"{start.path}: there are no splits such as train, val and test here, only "
        f"{some_of(found) or 'nothing'}; give fractions to divide it, or a dict of sources by name"
    )


def _children(folder: Location, dst: Location) -> tuple[list[str], list[str]]:
    """The names of the folders and of the files in `folder`, without clutter and `dst`."""
    folders, files = native.list_children(*folder)
    own = spelling(dst.path)
    return [name for name in folders if spelling(folder.inside(name).path) != own], files


def _splits_among(
    place: Location, folders: list[str], files: list[str], options: SampleOptions
) -> dict[str, Any]:
    splits: dict[str, Any] = {}
    for folder in folders:
        if cvat := _CVAT_FOLDER.fullmatch(folder):
            splits[cvat[1]] = place.inside(folder).path
        elif kind := SPLIT.fullmatch(folder):
            splits[folder] = _inside_wrapper(place.inside(folder).path, options, kind.lastgroup)
    for name, archives in _archives_by_split(files).items():
        # The folder wins, since it is what the archive beside it was unpacked to.
        if name not in splits:
            paths = [place.inside(archive).path for archive in archives]
            splits[name] = paths if len(paths) > 1 else _inside_wrapper(paths[0], options)
    parquet: dict[str, list[str]] = {}
    for file in files:
        if (found := _NUMBERED_PARQUET.fullmatch(file)) or (
            (found := _PARQUET.fullmatch(file)) and SPLIT.fullmatch(found[1])
        ):
            parquet.setdefault(found[1], []).append(place.inside(file).path)
    return dict(sorted((parquet | splits).items(), key=lambda item: _rank(item[0])))


def _archives_by_split(files: list[str]) -> dict[str, list[str]]:
    """Shards count from 0 or 1, whereas train2014.zip and train2017.zip are two splits."""
    stems = {ARCHIVE.sub("", file): file for file in reversed(files) if ARCHIVE.search(file)}
    numbered: dict[str, dict[str, str]] = {}
    for stem in stems:
        if (found := _NUMBERED_ARCHIVE.fullmatch(stem)) and (found[3] or SPLIT.fullmatch(found[1])):
            numbered.setdefault(found[1], {})[stem] = found[2]
    names = {stem: stem for stem in stems if SPLIT.fullmatch(stem)}
    for name, numbers in numbered.items():
        if any(one[0] == "0" or (one == "1" and len(numbers) > 1) for one in numbers.values()):
            names |= dict.fromkeys(numbers, name)
    archives: dict[str, list[str]] = {}
    for stem, name in sorted(names.items()):
        archives.setdefault(name, []).append(stems[stem])
    return archives


def _inside_wrapper(path: str, options: SampleOptions, kind: str | None = None) -> str:
    """train.zip, or the folder it was unpacked to, often holds one folder, train, with everything.

    With `kind`, a folder that is named after another kind of split is a class.
    """
    folders, files = native.list_children(*locate_input(path, options.storage_options))
    inner = SPLIT.fullmatch(folders[0]) if len(folders) == 1 else None
    if not inner or kind not in (None, inner.lastgroup) or any(map(_IMAGE_FILE.fullmatch, files)):
        return path
    return f"{path}/{folders[0]}"


def _rank(name: str) -> tuple[int, str]:
    """Training comes first, so that its classes lead wherever the order is not sorted."""
    kind = SPLIT.fullmatch(name)
    return ["train", "val", "test", None].index(kind and kind.lastgroup), name


def _warn_of_left_out(
    place: Location, folders: list[str], files: list[str], splits: dict[str, Any], masks: Any
) -> None:
    sources = [*splits.values(), *(masks.values() if isinstance(masks, Mapping) else [masks])]
    used = [spelling(os.fsdecode(one)) + "/" for one in sources if is_path(one)]
    left_out = [name for name in files if _IMAGE_FILE.fullmatch(name)]
    for name in folders:
        folder = place.inside(name)
        is_used = any(path.startswith(spelling(folder.path) + "/") for path in used)
        if not is_used and len(native.list_folder(*folder, [], None)[0]):
            left_out.append(name + "/")
    if left_out:
        warn(
            f"the images in {some_of(left_out)} under {place.path} are in none of the splits "
            f"{some_of(list(splits))}, and are left out; to choose, give a dict of sources by name"
        )


def _refuse_unread_boxes(root: Location, files: list[str]) -> None:
    """`root` holds the folders `images` and `labels`, and no data.yaml that was used."""
    labels = native.list_files(*root.inside("labels"))[0].paths()
    if any("/" in path and path.endswith(".txt") for path in labels):
        configs = some_of([name for name in files if is_config(name)])
        raise InputError(
            f"{root.path} looks like a YOLO dataset, but has no data.yaml; give its YAML file"
            f"{f' ({configs})' if configs else ''} as src, or each split's labels in boxes"
        )


def _is_yolo(config: Location, options: SampleOptions, boxes: Any) -> bool:
    """A data.yaml that lies in `src` is used unless the boxes come from somewhere else."""
    if boxes is not None and not (is_path(boxes) and is_config(os.fsdecode(boxes))):
        return False
    return read_if_config(config, TextDecoder(options.text_encoding)) is not None


def _from_yolo(file: Location, options: SampleOptions, boxes: Any) -> tuple[dict[str, Any], Any]:
    decoder = TextDecoder(options.text_encoding)
    config, splits = read_config(file, decoder), {}
    for name, entries in config.splits:
        places = [config.find(entry) for entry in entries]
        if None in places:
            missing = entries[places.index(None)]
            # Roboflow lists all three splits, even one that it did not export.
            if any(places):
                raise InputError(f"{file.path}: there is no {missing}, which is a part of {name!r}")
            warn(f"{file.path}: the split {name!r} is left out, because there is no {missing}")
        else:
            splits[name] = _yolo_source(config, list(filter(None, places)), decoder)
    if not splits:
        raise InputError(
            f"{file.path}: it names no `train`, `val` or `test` whose images are there"
        )
    return splits, file.path if boxes is None else boxes


def _yolo_source(config: YoloConfig, places: list[Location], decoder: TextDecoder) -> Any:
    """One folder, or else the paths of the images in several folders or lists."""
    if len(places) == 1 and is_folder(places[0]):
        return places[0].path
    paths: list[str] = []
    for place in places:
        if is_folder(place):
            listed = native.list_folder(*place, [], None)[0]
            paths += map(listed.location, range(len(listed)))
            continue
        # A line starts from the list's own folder, or else from the dataset's root.
        beside = replace(config, file=place, base="")
        lines = [line.strip().replace("\\", "/") for line in decoder.read(place).splitlines()]
        names = [posixpath.split(line) for line in lines if line]
        homes = {
            home: beside.find(home) or config.find(home) for home in {home for home, _ in names}
        }
        paths += (
            posixpath.join(found.path if (found := homes[home]) else home, name)
            for home, name in names
        )
    return paths
