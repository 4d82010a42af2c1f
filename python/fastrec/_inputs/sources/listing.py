"""Telling what kind of source `src` is, and listing its images."""

import os
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import Any

from ..._dataset.base import BaseDataset
from ..._formats.format import Level, paths_in, refuse_merging
from ..._formats.table import splits_described_by
from ..annotations.yolo_config import is_config
from ..options import SampleOptions
from ..problems import NoImages
from ..text import TextDecoder
from .files import list_path, list_paths
from .images import Images, is_path
from .memory import holds_image, is_array, list_array, list_sequence
from .places import locate_input
from .pytorch import is_pytorch, list_pytorch
from .records import list_dataset
from .request import Request
from .tables import is_table, list_table

#: A folder, an archive, a Parquet file or a glob; a sequence of paths or of images; or an array, a
#: table or a dataset, whose types are other libraries' own.
Source = Any


def only_split(src: Source, options: SampleOptions) -> tuple[Source, SampleOptions]:
    """In place of a file that describes a dataset, its images and their boxes."""
    if not isinstance(src, str | os.PathLike) or not is_config(os.fsdecode(src)):
        return src, options
    place, decoder = locate_input(src, options.storage_options), TextDecoder(options.text_encoding)
    splits = splits_described_by(Level(place, [], [], None, None, decoder, None, ""))
    if splits is None:
        return src, options
    distinct = {tuple(paths_in(source)): name for name, source in splits.sources.items()}
    refuse_merging(place.path, distinct.values())
    boxes = splits.boxes if options.boxes is None else options.boxes
    return next(iter(splits.sources.values())), replace(options, boxes=boxes)


def list_images(src: Source, request: Request) -> Images:
    images = _list(src, request)
    if not images and not images.problems:
        raise NoImages(images.why_empty())
    return images


def _list(src: Any, request: Request) -> Images:
    if isinstance(src, BaseDataset):
        return list_dataset(src, request)
    if is_table(src):
        return list_table(src, request)
    if is_pytorch(src):
        return list_pytorch(src, request)
    if is_array(src):
        return list_array(src)
    if holds_image(src):
        raise TypeError("src is one image; give a list of images, such as [image]")
    if is_path(src):
        return list_path(_checked(os.fsdecode(src)), request)
    if isinstance(src, Mapping) or not isinstance(src, Iterable):
        hint = "; write_splits takes a mapping of splits" if isinstance(src, Mapping) else ""
        raise TypeError(
            "src must be a folder or a sequence of paths, an archive, images, a table or a "
            f"dataset, not {type(src).__name__}{hint}"
        )
    items = list(src)
    kinds = set(map(type, items))
    may_hold_images = not all(issubclass(kind, str | os.PathLike) for kind in kinds)
    if may_hold_images and any(map(holds_image, items)):
        return list_sequence(sorted(items) if isinstance(src, Set) else items)
    try:
        paths = list(map(os.fsdecode, items))
    except TypeError as error:
        raise TypeError(f"src must hold paths or images: {error}") from None
    _checked(max(paths, key=len, default=""))
    return list_paths(sorted(paths) if isinstance(src, Set) else paths, request)


def _checked(path: str) -> str:
    if len(path) > 4096:
        raise ValueError(
            f"src has a path of {len(path):,} characters, {path[:40]!r}...; bytes are taken for "
            "an image only if they hold a zero byte, and text never is"
        )
    return path
