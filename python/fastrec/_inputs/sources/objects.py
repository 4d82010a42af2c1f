"""The objects of samples that only Python knows."""

from typing import Any

import numpy as np

from ..._dataset.listed import Source
from ..._dataset.objects import skeleton_of
from ..._layouts import CROWD
from ..._native import inputs as native
from ..problems import InputError

#: The features that have a value for each box, and what makes an item of each value.
_ITEMS: dict[str, Any] = {
    CROWD: bool,
    "box_areas": float,
    "box_masks": bytes,
    "box_keypoints": lambda points: np.reshape(points, (-1, 3)).tolist(),
}


def with_packed_masks(sample: dict[str, Any]) -> dict[str, Any]:
    """The masks of a whole dataset's objects would not fit in memory."""
    if "boxes" not in sample or "box_masks" not in sample:
        return sample
    planes = (np.ascontiguousarray(np.asarray(it) > 0, np.uint8) for it in sample["box_masks"])
    return sample | {"box_masks": list(map(native.pack_mask, planes))}


def objects_of(
    samples: list[dict[str, Any]], paths: list[str], source: Source
) -> tuple[native.Boxes, dict[int, str]]:
    """Takes all that describes objects out of `samples`. Also returns the labels that occur."""
    boxes, names, counts = native.Boxes(""), dict[int, str](), set[int]()
    for path, sample in zip(paths, samples, strict=True):
        rows = np.reshape(sample.pop("boxes", ()), (-1, 4)).tolist()
        ids = np.ravel(sample.pop("box_labels", [0] * len(rows))).tolist()
        if len(rows) != len(ids) or not all(0 <= id <= 1 << 20 for id in ids):
            raise InputError(f"{path}: its boxes do not each have one class id in box_labels")
        items = {it: list(map(_ITEMS[it], sample.pop(it))) for it in _ITEMS if it in sample}
        if wrong := [name for name, values in items.items() if len(values) != len(rows)]:
            raise InputError(f"{path}: its {wrong[0]} does not have one item for each box")
        counts.update(map(len, items.get("box_keypoints", ())))
        if len(counts) > 1:
            raise InputError(
                f"{path}: its objects differ from others in their number of key points"
            )
        names |= dict.fromkeys(ids, "")
        objects = [(row, 0.0, id) for row, id in zip(rows, ids, strict=True)]
        has_id = isinstance(sample.get("image_id"), int | str)
        boxes.push(path, 0, 0, objects, items, sample.pop("image_id") if has_id else None)
    boxes.set_category_ids(source._set.category_ids)
    for count in counts:
        own = skeleton_of(source)
        is_own = len(own.names) == count
        boxes.set_skeleton(*own if is_own else (list(map(str, range(count))), None))
    return boxes, names
