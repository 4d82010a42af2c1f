"""Sources that are named by paths: folders, globs, archives, Parquet files and lists of them."""

import errno
import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..._formats.format import Packed
from ..._formats.table import open_packed
from ..._native import inputs as native
from ..._storage import Location, StorageOptions, locate, slashed
from ..matching import common_folder
from ..problems import InputError, some_of, warn
from .folder import list_folder
from .images import Images
from .parquet.file import PARQUET
from .places import ARCHIVE, Archives, is_file, is_folder, locate_input, pinned
from .request import Request
from .split_names import expand_braces, is_series, missing_shards
from .unreadable import refuse_unreadable, why_unreadable

_WILDCARD = re.compile(r"[*?[]")


def list_path(given: str, request: Request) -> Images:
    options = request.storage_options
    path = locate(given, options).path
    if len(paths := expand_braces(path)) > 1 and not _exists(path, options):
        return list_paths(paths, request)
    shown, glob = _split_glob(path, options)
    if not glob and why_unreadable(shown) and is_file(locate(shown, options)):
        refuse_unreadable([shown])
    place = pinned(locate_input(shown or "." * bool(glob), options, request.on_progress))
    store: Any = place.store
    is_archive = isinstance(store, Archives) and store.paths == [place.path.rstrip("/")]
    if not glob and (is_archive or (PARQUET.search(shown) and is_file(place))):
        file = Location(place.path.rstrip("/"), store.outer if is_archive else store)
        images = _open(Packed(file, [(file.path, shown)], [""]), request)
    else:
        images = list_folder(place, shown, request, glob)
    if glob and not (images or images.ignored or images.problems):
        raise FileNotFoundError(errno.ENOENT, "No such file or folder, and nothing matches", given)
    return images if images.root is None else _follow_containers(images, place, request)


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
        files = [(slashed(str(Path(start, path))) if start else path, path) for path in paths]
        root = Location(common_folder([path for path, _ in files]) or "/", store)
        packed = Packed(root, files, list(map(posixpath.basename, paths)))
        return _open(packed, replace(request, merges_splits=True))
    return Images(None, store, native.list_paths(start if store else "", store, paths))


def _open(packed: Packed, request: Request) -> Images:
    images = open_packed(packed, request)
    if images is None:
        raise InputError(f"{packed.files[0][1]}: this is in no format that fastrec reads")
    return images


def _exists(path: str, options: StorageOptions) -> bool:
    place = locate(path, options)
    return is_folder(place) or is_file(place)


def _split_glob(path: str, options: StorageOptions) -> tuple[str, str]:
    """The folder before the first wildcard and the rest, or else the path and no pattern."""
    for wildcard in _WILDCARD.finditer(path):
        start = path.rfind("/", 0, wildcard.start()) + 1
        place = locate_input(path[:start] + path[start:].partition("/")[0], options)
        if not (is_folder(place) or is_file(place)):
            return path[: start - 1] if start > 1 else path[:start], path[start:]
    return path, ""


def _follow_containers(images: Images, folder: Location, request: Request) -> Images:
    """If the folder has no images, list its Parquet files, or else its archives.

    A warning names the archives and Parquet files that are not read.
    """
    found, outer = _containers(images, folder, request), images
    taken = [] if images else list(filter(PARQUET.search, found)) or list(found)
    if taken:
        files = [found.pop(name) for name in taken]
        images = _open(Packed(folder, files, taken), request)
        opened = {path for _, path in files}
        are_parts = request.wants_labels and is_series([ARCHIVE.sub("", name) for name in taken])
        if outer.is_whole and (images.root is None or are_parts):
            images.problems += missing_shards(sorted(opened))
        images.ignored = [path for path in outer.ignored if path not in opened] + images.ignored
        images.problems = list(dict.fromkeys(outer.problems + images.problems))
    elif not images:
        refuse_unreadable([posixpath.join(outer.shown, file) for file in outer.other_files])
    if found:
        warn(
            f"{outer.shown or '.'} also holds {some_of(list(found))}, whose images are left out; "
            "to convert those, give them as src"
        )
    return images


def _containers(images: Images, folder: Location, request: Request) -> dict[str, tuple[str, str]]:
    """The files that may hold images, each with its path and its spelling in messages."""
    files = [it for it in images.other_files if not it.endswith((".txt", ".json", ".xml"))]
    archives = list(filter(ARCHIVE.search, files))
    # img2dataset leaves a table of statistics beside each shard, be that a tar or a folder.
    described = {ARCHIVE.sub("", name) for name in archives} | set(images.used_classes())
    tables = [
        name
        for name in filter(PARQUET.search, files)
        if PARQUET.sub("", name) not in described
        and not (images and posixpath.basename(name).lower() == "metadata.parquet")
    ]
    found = {}
    for name in sorted(archives + tables):
        real = posixpath.join(folder.path, name)
        if not any(f"{it}/".startswith(f"{real}/") for it in request.annotation_paths):
            found[name] = (real, posixpath.join(images.shown, name))
    return found


def _common_store(paths: Sequence[str], options: StorageOptions) -> Any:
    store = locate(paths[0], options).store if paths else None
    for path in paths:
        is_suspect = ("://" in path) != (store is not None)
        if is_suspect and (locate(path, options).store is None) != (store is None):
            raise ValueError(f"src mixes local files and object store URLs: {paths[0]}, {path}")
    return store
