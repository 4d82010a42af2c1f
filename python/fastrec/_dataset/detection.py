"""Samples as the pairs of an image and a target that torchvision's detection models take."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import MismatchError
from .._layouts import CROWD, keys_of
from .._native import batch as _native
from .._native import layouts
from .._records import Records
from .joined_records import parts_of
from .listed import Source
from .mapping import Origin
from .objects import label_shift, names_in_boxed_record
from .selection import IMAGE_ID, IMAGE_SIZE, Selection

#: TensorFlow Datasets has a key of its own.
_CROWD_KEYS = (*keys_of(CROWD), "objects/is_crowd")
_FEATURES = {"masks": "box_masks", "keypoints": "box_keypoints"}


@dataclasses.dataclass(frozen=True)
class Detection:
    """The settings of a view that `to_detection` has made."""

    #: Which of "masks" and "keypoints" the targets have.
    extras: tuple[str, ...]
    #: What is added to the stored labels.
    shift: int

    @staticmethod
    def of(source: Source, extras: tuple[str, ...]) -> "Detection":
        names = names_in_boxed_record(source)
        if len(source) and not (names or source._set.box_classes):
            raise ValueError("to_detection needs a dataset with boxes; write one with boxes=")
        for extra in extras:
            if names and _FEATURES[extra] not in names:
                raise ValueError(_lacks(extra, "this dataset"))
        return Detection(extras, label_shift(source))

    def names(self) -> tuple[str, ...]:
        """The features to read. A record may lack any but the image."""
        always = ("image", "boxes", "box_labels", "box_areas", IMAGE_ID, IMAGE_SIZE, *_CROWD_KEYS)
        return (*always, *(_FEATURES[it] for it in self.extras))

    def target(
        self, values: dict[str, Any], origin: Origin, source_size: Any, sides: tuple[int, int]
    ) -> dict[str, Any]:
        """`sides` are those of the image as it is now. `values` must have `box_areas`."""
        boxes = values.get("boxes", np.empty((0, 4), np.float32))
        labels = values.get("box_labels", np.zeros(len(boxes), np.int64)) + self.shift
        if len(labels) and labels.min() < 1:
            raise MismatchError(
                f"record {origin.record} has a box with the label {labels.min()}, and models take "
                "0 for the background; convert the dataset with write_dir, to the default layout "
                "and with a first class that is not called 'background'"
            )
        crowds = (values[key] for key in _CROWD_KEYS if len(values.get(key, ())) == len(boxes) > 0)
        target = {
            "boxes": boxes,
            "labels": labels,
            "image_id": values.get(IMAGE_ID, origin.record),
            "area": values["box_areas"],
            "iscrowd": next(crowds, np.zeros(len(boxes), np.int64)),
        }
        for extra in self.extras:
            if len(boxes) and _FEATURES[extra] not in values:
                raise MismatchError(_lacks(extra, f"record {origin.record}"))
            none = np.empty((0, *sides), np.uint8) if extra == "masks" else np.empty((0, 0, 3), "f")
            target[extra] = values.get(_FEATURES[extra], none)
        is_resized = source_size is not None and source_size[0] > 0
        size = source_size.copy() if is_resized else values[IMAGE_SIZE]
        return target | {"orig_size": size, "index": origin.number}


def _lacks(extra: str, what: str) -> str:
    return (
        f"{what} has no {_FEATURES[extra]}, since its annotations had none; leave out {extra}=True"
    )


def _may_be_resized(part: Source) -> bool:
    """Datasets that were opened or saved together keep only the options that they share."""
    if not isinstance(part, Records):
        return False
    return part._stored_options.get("size", bool(part._set.box_classes) or None) is not None


def source_sizes(source: Source) -> NDArray[np.int64] | None:
    """The height and width that each record's image had before `write_dir` resized it, or -1.

    None if no image was resized.
    """
    if not any(map(_may_be_resized, parts_of(source))):
        return None
    columns = _native.read_columns(source._set, ["source_height", "source_width"])
    return np.column_stack([np.full(len(source), -1) if it is None else it for _, it, _ in columns])


def to_source(source: Source, sizes: Any, record: int, boxes: NDArray[Any]) -> NDArray[np.float32]:
    """Undoes what `write_dir` did to the boxes of one record. `sizes` are its `source_sizes`."""
    parts = parts_of(source)
    starts = np.cumsum([0, *map(len, parts)])
    part = parts[int(starts.searchsorted(record, "right")) - 1]
    if not _may_be_resized(part):
        return boxes.astype(np.float32)
    options, size = part._stored_options, sizes[record].tolist()
    if not options.keys() >= {"size", "fit", "orient"}:
        if Selection(None, (IMAGE_SIZE,), "value").reader(source).sample(record).tolist() == size:
            return boxes.astype(np.float32)
        raise MismatchError(
            f"it is not known how record {record} was resized, since these files were written in "
            "several ways; open each dataset alone, and join them with fastrec.concat"
        )
    if size[0] < 0 or not options["orient"]:
        cause = "it was written with orient=False" if size[0] > 0 else "an early version wrote it"
        raise MismatchError(
            f"the size that record {record} was resized from is not known, since {cause}; write "
            "the dataset again without size=, and resize with a transform"
        )
    matrix = np.array(layouts.source_matrix(size, options["size"], options["fit"]))
    corners = boxes.reshape(-1, 2) @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(corners.clip(0, size[::-1]).reshape(boxes.shape), np.float32)
