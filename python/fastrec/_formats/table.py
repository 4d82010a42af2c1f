"""The table of formats, which `write_dir`, `write_splits` and `open_dir` ask what `src` is."""

import numpy as np

from .._inputs.labels.folders import refuse_splits
from .._inputs.problems import InputError
from .._inputs.sources.images import Images
from .._inputs.sources.request import Request
from .._inputs.text import compose
from .captions import CAPTION_FILES
from .class_folders import CLASS_FOLDERS
from .coco import COCO
from .format import Contents, Level, Packed, Splits, Subset
from .metadata import METADATA
from .parquet import PARQUET_FILES
from .roboflow import ROBOFLOW_CLASSES
from .voc import VOC
from .webdataset import WEBDATASET
from .yolo import YOLO

#: Files are opened, and splits are found, by the first that answers.
FORMATS = (
    YOLO,
    VOC,
    COCO,
    METADATA,
    ROBOFLOW_CLASSES,
    CAPTION_FILES,
    WEBDATASET,
    PARQUET_FILES,
    CLASS_FOLDERS,
)


def open_packed(packed: Packed, request: Request) -> Images | None:
    for it in FORMATS:
        if (images := it.open(packed, request)) is not None:
            # Archives are opened as folders, which have yet to be recognised.
            images.format = it.name if images.root is None else images.format
            return images
    return None


def splits_described_by(file: Level) -> Splits | None:
    return next(filter(None, (it.describe(file) for it in FORMATS)), None)


def splits_in(level: Level) -> Splits | None:
    return next(filter(None, (it.splits(level) for it in FORMATS)), None)


def recognise(images: Images, request: Request, subset: Subset | None) -> None:
    """Have the format of a listed folder give its images their annotations."""
    contents = Contents(images, request)
    if subset:
        subset.read(contents)
        if subset.format:
            images.format = subset.format
            _forget_folders(images, request)
            return
    if images.root is None or not (request.reads_annotations or request.names_columns):
        return
    for is_annotated in (True, False):
        asked = (it for it in FORMATS if it.is_annotated == is_annotated)
        claims = [(it.name, claim) for it in asked if (claim := it.claim(contents))]
        if len(claims) > 1:
            found = " and ".join(f"{name} ({claim.evidence})" for name, claim in claims)
            raise InputError(
                f"{images.shown or '.'} has annotations in several formats: {found}; name those "
                "to read in boxes or labels"
            )
        for name, claim in claims:
            if is_annotated:
                _refuse_split_folders(images, request)
            claim.read()
            images.format, images.has_own_annotations = name, True
            if is_annotated:
                _forget_folders(images, request)
            return


def _refuse_split_folders(images: Images, request: Request) -> None:
    names = {name for folder in images.folders() for name in folder.split("/")}
    refuse_splits(images, sorted(names - request.known_classes))


def _forget_folders(images: Images, request: Request) -> None:
    """Beside annotations, folders merely hold the files, unless they are known to be classes."""
    if request.known_classes.isdisjoint(map(compose, images.used_classes())):
        images.table.set_labels(np.full(len(images), -1), [])
