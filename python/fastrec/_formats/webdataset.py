"""WebDataset shards: tars in which the members of one sample share a key."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._inputs.annotations.masks import STEM
from .._inputs.annotations.yolo_paths import are_yolo_lines
from .._inputs.captions import CAPTION_NAMES, decode_captions
from .._inputs.classes import storable
from .._inputs.labels.folders import refuse_splits
from .._inputs.matching import common_folder
from .._inputs.problems import InputError, some_of, warn
from .._inputs.sources.images import Images, OwnLabels
from .._inputs.sources.places import ARCHIVE
from .._inputs.sources.request import Request
from .._inputs.sources.split_names import is_series, refuse_mixed_splits
from .._native import layouts
from .._text import count_of
from .class_folders import opened
from .format import Format, Packed

_MASKS = [f"{name}.png" for name in ("seg", "mask", "segmentation", "annotation")]
_NUMBERED = re.compile(r"(.*[-_. ])?\d+")
#: These are stored whatever `labels` is.
_ALWAYS = ("txt", "json")
_SAMPLE = 32


def _open(packed: Packed, request: Request) -> Images | None:
    place, masks = opened(packed, request), _mask_fields(request)
    if place is None or masks is None:
        return None
    stems = [ARCHIVE.sub("", shown.rpartition("/")[2]) for _, shown in packed.files]
    is_numbered = is_series(stems) or (len(stems) == 1 and bool(_NUMBERED.fullmatch(stems[0])))
    options = {
        "all_fields": request.reads_annotations,
        "is_numbered": is_numbered and request.reads_annotations,
        "label": request.label_column and request.label_column.lower(),
        "masks": masks,
    }
    archives: Any = place.store
    if (found := archives.list_webdataset(json.dumps(options))) is None:
        return None
    listed, further_images, label = found
    images = Images(None, archives, listed)
    if _is_packed_folder(images, label, request):
        return None
    images.files, images.names_repeat = [path for path, _ in packed.files], True
    images.has_listed_masks = bool(request.masks is not None and masks)
    _refuse_doubts(images, further_images, label, request)
    if request.label_column and label:
        images.columns = {}
    _read_labels(images, label, request)
    if request.reads_annotations:
        _read_fields(images, label, request)
    if packed.names[0]:
        refuse_mixed_splits("shards", [shown for _, shown in packed.files], request)
    if request.wants_labels:
        _refuse_class_archives(images, stems)
    return images


def _mask_fields(request: Request) -> list[str] | None:
    """The fields that may be masks. None if `masks` names files that are no fields."""
    if request.masks is None:
        return _MASKS if request.reads_annotations else []
    if not isinstance(request.masks, str) or STEM not in request.masks:
        return []
    field = request.masks.removeprefix(f"{STEM}.")
    return [field] if field != request.masks and "/" not in field else None


def _is_packed_folder(images: Images, label: str | None, request: Request) -> bool:
    """A tar of a folder also has files beside its images, but these are another format's."""
    fields = images.table.extra_names
    is_inside = any(
        f"{path}/".startswith(f"{archive}/")
        for path in request.annotation_paths
        for archive in images.store.paths
    )
    if is_inside or (request.masks is not None and request.boxes is not None and not label):
        return True
    if label:
        return False
    if request.boxes is not None or (request.masks is not None and not images.table.has_masks):
        return True
    if not fields:
        return not images.table.has_masks and len(set(images.paths)) == len(images)
    if "txt" in fields and request.reads_annotations:
        sample = images.table.take(
            np.arange(0, len(images), len(images) // _SAMPLE + 1, dtype=np.uintp)
        )
        return are_yolo_lines(sample.extra_strings("txt"))
    return fields == ["xml"]


def _refuse_doubts(images: Images, further: int, label: str | None, request: Request) -> None:
    if further and not request.takes_all:
        raise InputError(
            f"{count_of(further, 'image')} in the shards share a key with another; if they are "
            "masks, give masks a template such as '{stem}.seg.png', and to make each a record "
            "give labels=None"
        )
    if images.has_listed_masks and not images.table.has_masks:
        raise InputError(f"no member of the shards fits masks={request.masks!r}")
    candidates = [name for name in images.table.extra_names if name.endswith(".cls")]
    if candidates and not label:
        raise InputError(
            f"the labels of the shards could be in any of the fields {some_of(candidates)}; "
            f"choose one, as in labels={candidates[0]!r}"
        )


def _read_labels(images: Images, label: str | None, request: Request) -> None:
    if not label:
        _label_by_folder(images, request)
    labels = images.table.labels()
    images.own_labels = OwnLabels(labels, images.table.classes)
    unlabelled = int((np.delete(labels, list(images.rejected)) == -1).sum())
    if request.wants_labels and unlabelled and (labels >= 0).any():
        warn(
            f"{count_of(unlabelled, 'image')} in the shards have no label in a .cls member; "
            "these get -1"
        )


def _label_by_folder(images: Images, request: Request) -> None:
    """Shards without labels take their classes from their folders, if there are several."""
    wrapper = common_folder(images.paths) if request.reads_annotations else ""
    start = len(wrapper) + bool(wrapper)
    folders = [path[start : max(path.find("/", start), start)] for path in images.paths]
    names = sorted(set(folders) - {""})
    if len(names) < 2 or (request.reads_annotations and len(images.files) > 1 and is_series(names)):
        return
    ids = {"": -1} | {name: label for label, name in enumerate(names)}
    images.table.set_labels(np.fromiter(map(ids.get, folders), np.int64), [*map(storable, names)])
    if request.wants_labels:
        refuse_splits(images, names)


def _read_fields(images: Images, label: str | None, request: Request) -> None:
    table, fields = images.table, images.table.extra_names
    texts = [name for name in fields if name.rpartition(".")[2] in ("txt", "text", "caption")]
    each = [
        decode_captions(images, table.extra_strings(name), request.decoder, _member(images, name))
        for name in (["txt"] if "txt" in texts else texts)
    ]
    if each:
        images.own_captions = each[0] if len(each) == 1 else list(zip(*each, strict=True))
    for name in fields:
        # A field under one of the layout's own names moves aside.
        if name in CAPTION_NAMES or layouts.reserves_key(request.layout, name):
            table.rename_extra(name, f"{name}_")
    has_more = table.has_masks or label not in (None, "cls") or not set(fields) <= set(_ALWAYS)
    images.has_own_annotations = bool(each or has_more)


def _member(images: Images, field: str) -> Any:
    return lambda row: f"the .{field} member of {images.table.location(row)}"


def _refuse_class_archives(shards: Images, stems: Sequence[str]) -> None:
    """Shards are numbered, so tars such as cat.tar and dog.tar may be meant as classes."""
    are_numbered = is_series(stems) or all(stem[-1:].isdecimal() for stem in stems)
    if len(stems) > 1 and not are_numbered and (shards.table.labels() == -1).all():
        raise InputError(
            f"the archives {some_of(stems)} could be classes, or WebDataset shards without .cls "
            "members; if each is a class, unpack it into a folder of its name, and otherwise give "
            "labels=None"
        )


WEBDATASET = Format("WebDataset", open=_open)
