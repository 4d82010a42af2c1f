"""Giving each image its boxes, whatever their format."""

import numpy as np

from ..classes import Numbering
from ..problems import InputError
from ..sources.images import Images
from .coco import COCO
from .reader import AnnotationPath, FoundBoxes
from .voc import VOC
from .yolo import YOLO_CONFIG, YOLO_FOLDER

#: The first reader that recognises a path reads it.
_READERS = (YOLO_CONFIG, COCO, VOC, YOLO_FOLDER)


def attach_boxes(images: Images, source: AnnotationPath, numbering: Numbering) -> None:
    reader = next((reader for reader in _READERS if reader.recognises(source)), None)
    if reader is None:
        raise InputError(_why_unrecognised(source))
    for problem in [] if source.is_file else source.unreadable:
        images.report(*problem)
    store_boxes(images, reader.read(images, source, numbering), numbering)


def store_boxes(images: Images, found: FoundBoxes, numbering: Numbering) -> None:
    ids, classes = numbering.assign(found.classes, found.used)
    id_of = dict(zip(found.classes, ids, strict=True))
    rows = np.maximum(found.rows, 0)  # Any row will do for a rejected image.
    images.set_boxes(found.boxes, rows, [id_of[name] for name in found.names], classes)


def _why_unrecognised(folder: AnnotationPath) -> str:
    if folder.unreadable:
        return ": ".join(folder.unreadable[0])
    found = folder.files(".json")
    hint = f"; for COCO, name the file: {folder.location(found[0])}" if found else ""
    return f"{folder.path}: there are no XML files in this folder, nor YOLO text files{hint}"
