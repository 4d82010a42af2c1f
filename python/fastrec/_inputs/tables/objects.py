"""Boxes from a table: a struct of lists, a list of structs, or columns of their own."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._layouts import CROWD
from ..._native import inputs as native
from ..classes import Numbering, class_list
from ..problems import InputError
from ..sources.images import Images

BOX_KEYS = ("bbox", "bboxes", "boxes", "box")
CATEGORY_KEYS = (
    *("box_labels", "category", "categories", "label", "labels"),
    *("category_id", "category_ids", "class", "classes", "class_id", "name"),
)
_CROWD_KEYS = (CROWD, "iscrowd", "is_crowd")
_LARGEST_ID = 1 << 20


class NeedsBoxFormat(InputError):
    """Tables use both forms of boxes, so there is no default."""


def described_features(schema: Any) -> dict[str, Any]:
    """What Hugging Face has noted of each column in an Arrow schema."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    return dict(described.get("info", {}).get("features", {}))


def class_names(feature: Any) -> list[str]:
    """The names of one of Hugging Face's `ClassLabel`s, also where it is in a list."""
    feature = _item(feature)
    names = feature.get("names")
    return list(map(str, names)) if isinstance(names, list) else []


def _item(feature: Any) -> Mapping[str, Any]:
    while isinstance(feature, list) or (isinstance(feature, dict) and "feature" in feature):
        feature = feature["feature"] if isinstance(feature, dict) else next(iter(feature), None)
    return feature if isinstance(feature, dict) else {}


def attach_objects(
    images: Images,
    where: str,
    columns: Mapping[str, Sequence[Any]],
    features: Mapping[str, Any],
    box_format: str | None,
    numbering: Numbering,
) -> None:
    """`columns` has one column of objects, or one of boxes with those that describe them."""
    first = next(iter(columns))
    if box_format is None:
        raise NeedsBoxFormat(
            f"{where}: nothing says what the four numbers of a box in {first!r} are; give "
            "box_format='xywh' for COCO's x, y, width and height, or 'xyxy' for two corners"
        )
    cells = zip(*map(images.current, columns.values()), strict=True)
    boxes, numbers, keys = native.Boxes(where), dict[Any, int](), dict[str, None]()
    for row, cell in enumerate(cells):
        try:
            lists = _as_lists(dict(zip(columns, cell, strict=True)))
            keys.update(dict.fromkeys(lists))
            objects, attributes = _objects(lists, box_format, numbers)
        except (TypeError, ValueError, AttributeError) as error:
            images.reject(row, f"its {first!r} in {where} are no boxes: {error}")
            objects, attributes = [], {}
        boxes.push("", 0, 0, objects, attributes)
    category = _first_of(CATEGORY_KEYS, keys) or ""
    described = features.get(category) if category in columns else _item(features.get(first))
    own = class_names(described if category in columns else (described or {}).get(category))
    names, classes = _classes(where, list(numbers), own, numbering)
    positions = {name: at for at, name in enumerate(classes)}
    ids, classes = numbering.assign(classes, {positions[name] for name in names})
    images.set_boxes(boxes, np.arange(len(images)), [ids[positions[it]] for it in names], classes)
    used = (_first_of(BOX_KEYS, keys), category, _first_of(_CROWD_KEYS, keys))
    images.ignored += (f"{where}#{first}.{key}" for key in keys if key not in used)


def _first_of(wanted: Sequence[str], keys: Mapping[str, Any]) -> str | None:
    return next((key for key in wanted if key in keys), None)


def _as_lists(cells: dict[str, Any]) -> Mapping[str, Any]:
    """A list for each thing that is said of the boxes."""
    first = next(iter(cells.values()))
    if isinstance(first, dict):
        return first
    if first and isinstance(first[0], dict):
        return {key: [item.get(key) for item in first] for key in first[0]}
    return cells if first else {}


def _objects(
    lists: Mapping[str, Any], box_format: str, numbers: dict[Any, int]
) -> tuple[list[Any], dict[str, list[Any]]]:
    corners, labels, crowds = (
        lists.get(_first_of(keys, lists) or "") for keys in (BOX_KEYS, CATEGORY_KEYS, _CROWD_KEYS)
    )
    corners = corners or []
    labels = [0] * len(corners) if labels is None else labels
    if len(labels) != len(corners) or len(crowds or corners) != len(corners):
        raise ValueError(
            f"there are {len(corners)} of them, but their other lists differ in length"
        )
    objects = []
    for box, label in zip(corners, labels, strict=True):
        if len(box) != 4 or not np.isfinite(box := list(map(float, box))).all():
            raise ValueError(f"{box!r:.80} is not four numbers")
        if not isinstance(label, str) and not (type(label) is int and 0 <= label <= _LARGEST_ID):
            raise ValueError(f"the class {label!r:.80} is neither a name nor an id")
        if box_format == "xywh":
            box[2:] = box[0] + box[2], box[1] + box[3]
        objects.append((box, 0.0, numbers.setdefault(label, len(numbers))))
    return objects, {CROWD: [bool(int(it)) for it in crowds]} if crowds else {}


def _classes(
    where: str, found: list[Any], own: list[str], numbering: Numbering
) -> tuple[list[str], list[str]]:
    """The name of each of `found`, and all the names in the order that gives them their ids."""
    if all(isinstance(label, str) for label in found):
        return found, own or sorted(found) or numbering.given_from_zero()
    if any(isinstance(label, str) for label in found):
        raise InputError(f"{where}: the classes of its boxes mix names with integers")
    classes = own or numbering.given_from_zero() or [str(at) for at in range(max(found) + 1)]
    if max(found) >= len(classes):
        raise InputError(
            f"{where}: a box has the class {max(found)}, but only 0 to {len(classes) - 1} have "
            "names"
        )
    classes = class_list(dict(enumerate(classes)))
    return [classes[label] for label in found], classes
