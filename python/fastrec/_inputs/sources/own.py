"""The labels, boxes and features that a source brings along."""

import numpy as np

from ..._native import inputs as native
from ..classes import Numbering
from ..labels.given import set_labels
from ..problems import some_of, warn
from .images import Images, OwnBoxes, OwnLabels


def keep_own_labels(images: Images, own: OwnLabels, numbering: Numbering) -> None:
    set_labels(
        images,
        images.parallel("labels", own.values),
        Numbering(own.classes, False) if own.classes else numbering,
    )
    if own.classes:
        labels = images.table.labels()
        ids, classes = numbering.assign(own.classes, set(np.unique(labels).tolist()) - {-1})
        if images.table.has_label_names:
            # An image may have several labels, and only the table can renumber those.
            images.table.extend_classes(classes, [])
        else:
            images.table.set_labels(np.array([*ids, -1], np.int64)[labels], classes)


def keep_own_boxes(images: Images, own: OwnBoxes, numbering: Numbering) -> None:
    rows = images.parallel("boxes", np.arange(images.given, dtype=np.uintp))
    ids, classes = numbering.assign(own.classes, own.used)
    images.set_boxes(own.boxes, rows, ids, classes)


def drop_reserved_features(images: Images, layout: str) -> None:
    reserved = [name for name in images.table.extra_names if native.reserves_key(layout, name)]
    for name in reserved:
        images.table.remove_extra(name)
    if reserved:
        warn(
            f"the features {some_of(reserved)} of src are left out, because the {layout} layout "
            "uses those names itself; to keep them, give them in extra under other names"
        )
