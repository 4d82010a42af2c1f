"""Giving each image its boxes, whatever their format."""

import numpy as np

from ..._storage import Location
from ..classes import Numbering
from ..sources.images import Images
from .coco import COCO
from .voc import VOC

#: The first reader that recognises a path reads it.
_READERS = (COCO, VOC)


def attach_boxes(images: Images, place: Location, numbering: Numbering) -> None:
    found = next(reader for reader in _READERS if reader.recognises(place)).read(images, place)
    ids, classes = numbering.assign(found.classes, found.used)
    id_of = dict(zip(found.classes, ids, strict=True))
    rows = np.maximum(found.rows, 0).astype(np.uintp)  # Any row will do for a rejected image.
    images.table.set_boxes(found.boxes, rows, [id_of[name] for name in found.names], classes)
    labels = images.table.labels()
    if not images.table.classes and (labels == -1).all():
        images.table.set_labels(labels, classes)
