"""Sources that are named by paths: folders, globs, archives, Parquet files and lists of them."""

import errno
import os
import posixpath
import re
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..._native import inputs as native
from ..._storage import Location, StorageOptions, locate, slashed
from ..._text import count_of
from ..labels.folders import refuse_splits
from ..matching import common_folder, spelling
from ..problems import InputError, some_of, warn
from .images import Images, OwnLabels
from .parquet import PARQUET, list_parquet
from .places import ARCHIVE, Archives, is_file, is_folder, locate_input, open_archives, pinned
from .request import Request
from .split_names import missing_shards, refuse_mixed_splits

_WILDCARD = re.compile(r"[*?[]")
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/|#recycle/|@eaDir/)")


def list_path(given: str, request: Request) -> Images:
    shown, glob = _split_glob(locate(given, request.storage_options).path, request.storage_options)
    place = pinned(
        locate_input(shown or "." * bool(glob), request.storage_options, request.on_progress)
    )
    if PARQUET.search(shown) and is_file(place):
        return list_parquet([(place.path, shown)], place.store, request)
    is_whole_archive = isinstance(place.store, Archives) and place.store.paths == [
        place.path.rstrip("/")
    ]
    if is_whole_archive and not glob and (shards := _list_webdataset(place, request)) is not None:
        return shards
    images = _list_folder(place, shown, glob, request)
    if glob and not (images or images.ignored or images.problems):
        raise FileNotFoundError(errno.ENOENT, "No such file or folder, and nothing matches", given)
    return _follow_containers(images, place, shown, request, is_whole=not glob)


def list_paths(paths: Sequence[str], request: Request) -> Images:
    if os.sep != "/":
        paths = list(map(slashed, paths))
    if paths and paths[0][:6].lower() == "file:/":
        paths = [locate(path).path for path in paths]
    store = _common_store(paths, request.storage_options)
    # The paths may lead into an archive, whose members go by their absolute paths.
    start = slashed(os.getcwd()) if store is None and not all(map(os.path.isabs, paths)) else ""
    if paths:
        store = locate_input(posixpath.dirname(paths[0]), request.storage_options).store
    if paths and (all(map(ARCHIVE.search, paths)) or all(map(PARQUET.search, paths))):
        request = replace(request, merges_splits=True)
        files = [(slashed(str(Path(start, path))) if start else path, path) for path in paths]
        if PARQUET.search(paths[0]):
            return list_parquet(files, store, request)
        stems = [ARCHIVE.sub("", posixpath.basename(path)) for path in paths]
        root = common_folder([path for path, _ in files]) or "/"
        return _list_archives(Location(root, store), files, stems, request)
    return Images(None, store, native.list_paths(start if store else "", store, paths))


def _split_glob(path: str, options: StorageOptions) -> tuple[str, str]:
    """The folder before the first wildcard and the rest, or else the path and no pattern."""
    for wildcard in _WILDCARD.finditer(path):
        start = path.rfind("/", 0, wildcard.start()) + 1
        place = locate_input(path[:start] + path[start:].partition("/")[0], options)
        if not (is_folder(place) or is_file(place)):
            return path[: start - 1] if start > 1 else path[:start], path[start:]
    return path, ""


def _list_folder(place: Location, shown: str, glob: str, request: Request) -> Images:
    try:
        listed = native.list_folder(
            *place, request.leave_out, request.on_progress, glob=glob, shown=shown
        )
    except OSError as error:
        if error.filename == place.path:
            error.filename = shown
        raise
    images = Images(place.path, place.store, listed)
    images.shown = shown
    if not glob:
        images.other_folders = partial(_other_folders, place, request.leave_out)
    return images


def _other_folders(
    root: Location, leave_out: Sequence[str], path: str, known: Set[str]
) -> list[str]:
    """The folders in `path`, but for those that are left out and for datasets of ours."""
    parent, absent = root.inside(path) if path else root, set(map(spelling, leave_out))
    folders = {name: parent.inside(name) for name in native.list_children(*parent)[0]}
    return [
        name
        for name, folder in folders.items()
        if name not in known
        and spelling(folder.path) not in absent
        and not is_folder(folder.inside("_fastrec"))
    ]


def _follow_containers(
    images: Images, folder: Location, shown: str, request: Request, is_whole: bool
) -> Images:
    """If the folder has no images, list its Parquet files, or else its archives.

    A warning names the archives and Parquet files that are not read.
    """
    found = {}
    for path in images.ignored:
        if ARCHIVE.search(path) or PARQUET.search(path):
            name = path.removeprefix(shown).lstrip("/")
            real = posixpath.join(folder.path, name)
            is_used = any(f"{it}/".startswith(f"{real}/") for it in request.annotation_paths)
            if not is_used and not _HIDDEN.search(name):
                found[name] = (real, path)
    taken = [] if images else list(filter(PARQUET.search, found)) or list(found)
    if taken:
        outer, files = images, [found.pop(name) for name in taken]
        if PARQUET.search(taken[0]):
            images = list_parquet(files, folder.store, request)
        else:
            images = _list_archives(
                folder, files, [ARCHIVE.sub("", name) for name in taken], request
            )
        opened = {path for _, path in files}
        if is_whole and images.root is None:
            images.problems += missing_shards(sorted(opened))
        images.ignored = [path for path in outer.ignored if path not in opened] + images.ignored
        images.problems = list(dict.fromkeys(outer.problems + images.problems))
    if found:
        warn(
            f"{shown or '.'} also holds {some_of(list(found))}, whose images are left out; to "
            "convert those, give them as src"
        )
    return images


def _list_archives(
    root: Location, files: Sequence[tuple[str, str]], folders: Sequence[str], request: Request
) -> Images:
    named = [(*file, folder) for file, folder in zip(files, folders, strict=True)]
    place = open_archives(root.path, named, root.store, request.on_progress)
    images = _list_webdataset(place, request)
    if images is None:
        # `leave_out` is not passed on: it names paths on disk, and a folder that stands for an
        # archive may have the same path as one of them.
        images = Images(*place, native.list_folder(*place, [], None))
        images.shown = common_folder([shown for _, shown in files])
        images.other_folders = partial(_other_folders, place, [])
        return images
    refuse_mixed_splits("shards", [shown for _, shown in files], request)
    if request.wants_labels:
        _refuse_class_archives(images, folders)
    return images


def _refuse_class_archives(shards: Images, stems: Sequence[str]) -> None:
    """Shards are numbered, so tars such as cat.tar and dog.tar may be meant as classes."""
    are_numbered = all(stem[-1:].isdecimal() for stem in stems)
    if len(stems) > 1 and not are_numbered and (shards.table.labels() == -1).all():
        raise InputError(
            f"the archives {some_of(stems)} could be classes, or WebDataset shards without .cls "
            "members; if each is a class, unpack it into a folder of its name, and otherwise give "
            "labels=None"
        )


def _list_webdataset(place: Location, request: Request) -> Images | None:
    archives: Any = place.store
    found = None if request.has_masks_or_boxes else archives.list_webdataset()
    if found is None:
        return None
    listed, further_images = found
    images = Images(None, archives, listed)
    labels = images.table.labels()
    images.own_labels = OwnLabels(labels, images.table.classes)
    unlabelled = int((np.delete(labels, list(images.rejected)) == -1).sum())
    if request.wants_labels and unlabelled and (labels >= 0).any():
        warn(
            f"{count_of(unlabelled, 'image')} in the shards have no label in a .cls member; "
            "these get -1"
        )
    if further_images and not request.takes_all:
        raise InputError(
            f"{count_of(further_images, 'image')} in the shards share a key with another; if they "
            "are masks, give masks a template such as '{stem}.seg.png', and to make each a record "
            "give labels=None"
        )
    if request.wants_labels and images.paths[0].partition("/")[0] in images.table.classes:
        refuse_splits(images, images.table.classes)
    return images


def _common_store(paths: Sequence[str], options: StorageOptions) -> Any:
    store = locate(paths[0], options).store if paths else None
    for path in paths:
        is_suspect = ("://" in path) != (store is not None)
        if is_suspect and (locate(path, options).store is None) != (store is None):
            raise ValueError(f"src mixes local files and object store URLs: {paths[0]}, {path}")
    return store
