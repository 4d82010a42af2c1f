"""Finding the splits that a folder, an archive or a file such as YOLO's data.yaml holds."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._errors import ImageError
from .._formats.format import Level, Splits
from .._formats.table import splits_described_by, splits_in
from .._inputs.matching import SPLIT, spelling
from .._inputs.options import SampleOptions
from .._inputs.problems import NoSplits, some_of
from .._inputs.sources.images import is_path
from .._inputs.sources.places import ARCHIVE, is_file, join_parts, locate_input
from .._inputs.sources.split_names import is_series, missing_shards, split_word
from .._inputs.sources.unreadable import refuse_unreadable, why_unreadable
from .._inputs.text import TextDecoder
from .._storage import Location

#: Folders that hold the splits though others lie beside them.
_HOLDERS = ("images", "data")
_MOST_WRAPPERS = 8
_PACKED = re.compile(rf"{ARCHIVE.pattern}|\.parquet\Z", re.IGNORECASE)


class Found(NamedTuple):
    sources: dict[str, Any]
    #: The argument `boxes`, or else the boxes that the format of `src` implies.
    boxes: Any
    files_read: Sequence[str] = ()
    #: The folder that `src` is, and the one in which the splits were found.
    top: Level | None = None
    home: Level | None = None


def find_splits(src: Any, dst: Location, options: SampleOptions, masks: Any, boxes: Any) -> Found:
    """`masks` and `boxes` are as `write_splits` takes them, so they may be dicts by split."""
    if isinstance(src, Mapping):
        return Found(dict(src), boxes)
    if not is_path(src):
        raise ValueError("this src names no splits; give fractions, or a dict of sources by name")
    place, decoder = locate_input(src, options.storage_options), TextDecoder(options.text_encoding)
    file = Level(place, [], [], masks, boxes, decoder, options.storage_options, spelling(dst.path))
    if splits := splits_described_by(file):
        return _found(splits, boxes, options)
    if why_unreadable(place.path) and is_file(place):
        refuse_unreadable([place.path])
    top = level = file.at(place)
    for _ in range(_MOST_WRAPPERS):
        if splits := splits_in(level):
            return _found(splits, boxes, options)._replace(top=top, home=level)
        if not (inner := _inner(level)):
            break
        level = inner
    refuse_unreadable(top.place.inside(name).path for name in top.files)
    raise NoSplits(
        f"{place.path}: there are no splits such as train, val and test here, only "
        f"{some_of(top.folders + top.files) or 'nothing'}; give fractions to divide it, or a dict "
        "of sources by name"
    )


def _inner(level: Level) -> Level | None:
    """The only folder, the usual one, or the one that numbered archives are the parts of."""
    if len(level.folders) == 1:
        return level.at(level.place.inside(level.folders[0]))
    parts = list(filter(ARCHIVE.search, level.files))
    if not level.folders and is_series([ARCHIVE.sub("", name) for name in parts]):
        paths = [level.place.inside(name).path for name in parts]
        for path, reason in missing_shards(paths):
            raise ImageError(path, reason)
        return level.at(join_parts(paths, level.place.store))
    return level.inside(*_HOLDERS)


def _found(splits: Splits, boxes: Any, options: SampleOptions) -> Found:
    lists = (source for source in splits.sources.values() if isinstance(source, list))
    shards = [path for source in lists if _PACKED.search(source[0]) for path in source]
    for path, reason in missing_shards(shards) if options.on_error == "raise" else ():
        raise ImageError(path, f"{reason}; on_error='skip' converts the others")
    sources = dict(sorted(splits.sources.items(), key=lambda item: _rank(item[0])))
    return Found(sources, splits.boxes if boxes is None else boxes, splits.files_read)


def _rank(name: str) -> tuple[int, str]:
    """Training comes first, so that its classes lead wherever the order is not sorted."""
    kind = SPLIT.fullmatch(name) or SPLIT.fullmatch(split_word(name) or "")
    return ["train", "val", "test", None].index(kind and kind.lastgroup), name
