"""What a dataset says of its objects as a whole: their key points, and the ids of their classes."""

import contextlib
import json
from typing import Any, NamedTuple

from .._errors import Error
from .._example import decode_example
from .._layouts import BACKGROUNDS, rows
from .._native import layouts as _native
from .._records import Records
from .listed import Source
from .selection import Selection

#: How many records are asked, where no manifest tells.
_TRIED = 64


class Skeleton(NamedTuple):
    names: list[str]
    #: For each point, the one that it becomes in a mirror.
    flips: list[int]


def skeleton_of(source: Source) -> Skeleton:
    """By the manifest, or else by the first record that names its key points."""
    stored = Skeleton(*source._set.skeleton)
    if stored.names or not isinstance(source, Records) or source._stored_options.get("layout"):
        return stored
    keys = {row.arguments: row.key for row in rows() if row.content == "points"}
    reader = Selection(None, ("box_keypoints",)).reader(source)
    for record in range(min(len(source), _TRIED)):
        with contextlib.suppress(Error):
            if len(points := reader.sample(record).get("box_keypoints", ())):
                features: Any = decode_example(source[record])
                texts = features.get(keys["names"], [])[: points.shape[1]]
                names = [text.decode(errors="replace") for text in texts]
                names += map(str, range(len(names), points.shape[1]))
                flips = features.get(keys["flips"])
                return Skeleton(names, _native.flips_of(names) if flips is None else flips.tolist())
    return stored


def names_in_boxed_record(source: Source) -> list[str]:
    """The features of the first record that has boxes. Empty if none of the first few has."""
    reader = Selection(None).reader(source)
    for record in range(min(len(source), _TRIED)):
        with contextlib.suppress(Error):
            if "boxes" in (names := reader.names_in(record)):
                return names
    return []


def label_shift(source: Source) -> int:
    """What must be added to a stored label, so that 0 is left to the background."""
    if classes := source._set.box_classes:
        return int(classes[0].lower() not in BACKGROUNDS)
    # The Object Detection API counts from 1, and all other layouts from 0.
    return int(not any(name.startswith("image/") for name in names_in_boxed_record(source)))


def category_ids(source: Source) -> list[int | str]:
    """The annotation file's id for each stored class. One that has none gets its label among the
    targets for detection, or else the next number that is free."""
    classes, known = source._set.box_classes, json.loads(source._set.category_ids or "{}")
    taken, ids = set(known.values()), []
    for label, name in enumerate(classes, label_shift(source) if classes else 0):
        own = known.get(name, label)
        while name not in known and own in taken:
            own += 1 if label else -1
        taken.add(own)
        ids.append(own)
    return ids
