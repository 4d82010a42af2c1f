"""Parquet files, as Hugging Face's `datasets` and pyarrow write them."""

import re
from typing import Any

from .._inputs.sources.images import Images
from .._inputs.sources.parquet.file import PARQUET
from .._inputs.sources.parquet.listing import list_parquet
from .._inputs.sources.request import Request
from .._inputs.sources.split_names import files_by_split
from .class_folders import split_folders
from .format import Format, Level, Packed, Splits

_PARTITION = re.compile(r"split=(.+)", re.IGNORECASE)


def _open(packed: Packed, request: Request) -> Images | None:
    is_parquet = all(PARQUET.search(path) for path, _ in packed.files)
    return list_parquet(packed.files, packed.root.store, request) if is_parquet else None


def _splits(level: Level) -> Splits | None:
    files = {PARQUET.sub("", file): file for file in level.files if PARQUET.search(file)}
    others = split_folders(level) if files else {}
    splits: dict[str, Any] = {
        name: [level.place.inside(files[stem]).path for stem in stems]
        for name, stems in files_by_split(list(files), not others, are_tables=True).items()
    }
    for found in filter(None, map(_PARTITION.fullmatch, level.folders)):
        splits[found[1]] = level.place.inside(found[0]).path
    return Splits(splits | others) if splits else None


PARQUET_FILES = Format("Parquet", open=_open, splits=_splits)
