"""What a source that is not records holds, found as a conversion would find it."""

import re
import shlex
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from ._inputs import SampleOptions
from ._inputs.annotations.yolo_config import is_config
from ._inputs.gathering import Gathered, Gathering
from ._inputs.problems import NoImages, NoSplits
from ._inputs.sharing import SharedBySplits
from ._inputs.sources.parquet.file import PARQUET
from ._inputs.sources.places import ARCHIVE, archives_kept_open, is_file, is_folder
from ._inputs.sources.unreadable import refuse_unreadable
from ._inputs.tables.objects import NeedsBoxFormat
from ._native import inputs as native
from ._splits.finding import Found, find_splits
from ._splits.leftovers import with_leftovers
from ._storage import Location, StorageOptions, locate
from ._text import spelled

_RECORDS = re.compile(r"tfrec|\.records?\b|-of-\d+\Z", re.IGNORECASE)
#: A URL as `dst` says that scratch space is to be taken in the temporary folder.
_NOWHERE = "memory:///"


def describe_source(src: str, storage_options: StorageOptions) -> dict[str, Any] | None:
    """None if `src` looks like records, or holds no images."""
    if _holds_records(locate(src, storage_options)):
        return None
    options, flags = SampleOptions(on_error="skip", storage_options=storage_options), ""
    try:
        with archives_kept_open(_NOWHERE):
            try:
                inputs = _gather(src, options)
            except NeedsBoxFormat:
                inputs = _gather(src, replace(options, box_format="xywh"))
                flags = " --box-format xywh|xyxy"
    except (NoImages, FileNotFoundError, NotADirectoryError):
        return None
    tables = [gathered.table for gathered in inputs.values()]
    return {
        "format": next(iter(inputs.values())).format,
        "command": f"fastrec write {shlex.quote(src)} DST{' --splits' * ('' not in inputs)}{flags}",
        "count": sum(map(len, tables)),
        "splits": [
            {"name": name or None, "count": len(it.table), "annotations": _annotations(it.table)}
            for name, it in inputs.items()
        ],
        "classes": _classes(tables),
        "multi_label_classes": tables[0].classes if tables[0].multi_label_width else [],
        "box_classes": list(dict.fromkeys(name for it in tables for name in it.box_classes)),
        "ignored": [spelled(path) for it in inputs.values() for path in it.ignored],
        "skipped": [(spelled(path), why) for it in inputs.values() for path, why in it.skipped],
    }


def _holds_records(place: Location) -> bool:
    if ARCHIVE.search(place.path) or PARQUET.search(place.path) or is_config(place.path):
        return False
    if is_file(place):
        refuse_unreadable([place.path])
        return True
    if not is_folder(place):
        return bool(_RECORDS.search(place.path.rpartition("/")[2]))
    files = native.list_children(*place)[1]
    return is_folder(place.inside("_fastrec")) or any(map(_RECORDS.search, files))


def _gather(src: str, options: SampleOptions) -> dict[str, Gathered]:
    """Each split by its name. A source without splits is one whose name is empty."""
    found = _splits(src, options)
    if found is None:
        return {"": Gathering(src, options).finish()}
    shared = SharedBySplits(len(found.sources), (), found.sources.values())
    listed = {}
    for name, source in found.sources.items():
        boxes = found.boxes.get(name) if isinstance(found.boxes, dict) else found.boxes
        listed[name] = Gathering(source, replace(options, boxes=boxes), shared=shared)
    return with_leftovers({name: it.finish() for name, it in listed.items()}, found, src)


def _splits(src: str, options: SampleOptions) -> Found | None:
    try:
        found = find_splits(src, Location(_NOWHERE, None), options, None, None)
    except (NoSplits, FileNotFoundError, NotADirectoryError):
        return None
    # One class among others may be called train.
    is_class = len(found.sources) == 1 and found.home and len(found.home.folders) > 2
    is_plain = found.boxes is None and all(type(it) is str for it in found.sources.values())
    return None if is_class and is_plain else found


def _annotations(table: native.Table) -> list[str]:
    has = {
        "labels": table.is_labelled,
        "masks": table.has_masks,
        "boxes": bool(table.box_classes),
        "captions": table.traits[0],
    }
    own = {"labels"} if table.multi_label_width else set()
    own |= {"caption", "captions"} if has["captions"] else set()
    return [*filter(has.get, has), *(name for name in table.extra_names if name not in own)]


def _classes(tables: list[native.Table]) -> list[dict[str, Any]]:
    """Splits may number their classes otherwise, so those with names go by them."""
    counts: Counter[str | int] = Counter()
    for table in (table for table in tables if table.is_labelled):
        names = table.classes
        counts.update(dict.fromkeys(names, 0))
        labels, sizes = np.unique(table.labels(), return_counts=True)
        for label, size in zip(labels.tolist(), sizes.tolist(), strict=True):
            counts[names[label] if 0 <= label < len(names) else label] += size
    if any(table.multi_label_width for table in tables):
        return []
    named = [key for key in counts if isinstance(key, str)]
    numbered = sorted(key for key in counts if isinstance(key, int))
    return [
        *({"label": label, "name": None, "count": counts[label]} for label in numbered),
        *({"label": label, "name": it, "count": counts[it]} for label, it in enumerate(named)),
    ]
