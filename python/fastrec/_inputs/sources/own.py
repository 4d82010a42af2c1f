"""The labels, boxes and features that a source brings along."""

import numpy as np

from ..._layouts import keys_of
from ..._native import layouts
from ..classes import Numbering
from ..labels.given import set_labels
from ..labels.multi_label import set_multi_labels
from ..problems import InputError, some_of
from .images import Images, OwnBoxes, OwnLabels


def keep_own_labels(
    images: Images, own: OwnLabels, numbering: Numbering, where: str = "src"
) -> None:
    values = images.current(own.values)
    if own.are_sets:
        for row in (row for row, labels in enumerate(values) if labels is None):
            images.reject(row, "its labels are missing; an empty list says that it has none")
        set_multi_labels(images, where, values, numbering, own.classes)
        return
    set_labels(images, values, Numbering(own.classes, False) if own.classes else numbering)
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


def drop_reserved_features(images: Images, layout: str, keeps_labels: bool) -> None:
    """A feature under one of the layout's own names may be dropped only if it is made anew."""
    reserved = [name for name in images.table.extra_names if layouts.reserves_key(layout, name)]
    made_anew = keys_of(None) if keeps_labels else [*keys_of(None), "label", "class_name"]
    if lost := [name for name in reserved if name not in made_anew]:
        raise InputError(
            f"src has the features {some_of(lost)}, and the {layout} layout uses those names "
            "itself; open src with features= that gives them other names, or leaves them out"
        )
    for name in reserved:
        images.table.remove_extra(name)
