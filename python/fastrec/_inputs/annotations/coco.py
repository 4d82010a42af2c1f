"""Boxes from a COCO JSON file."""

import codecs
import contextlib
import json
import os

from ..._native import inputs as native
from ..classes import Numbering
from ..matching import Entries, Matcher, pair
from ..problems import InputError
from ..sources.images import Images
from ..text import clean
from .reader import AnnotationPath, AnnotationReader, FoundBoxes


def _read(images: Images, file: AnnotationPath, _: Numbering) -> FoundBoxes:
    boxes, names, classes, used, file_names, faults, strays, ids = _parse(file)
    classes = list(map(clean, classes))
    boxes.set_category_ids(json.dumps(dict(zip(classes, json.loads(ids), strict=True))))
    source = os.path.basename(file.path)
    entries = Entries(
        path=lambda entry: os.path.join(images.root or "", file_names[entry]),
        describe=lambda entry: f"the file_name {file_names[entry]!r} in {source}",
        missing=f'{file.path} does not list it among its "images"',
    )
    for reason in strays:
        images.report(file.path, reason)
    picks = pair(images, Matcher(images).match(file_names), entries)
    reasons = dict(faults)
    for row, pick in enumerate(picks):
        if pick in reasons:
            images.reject(row, f"in {file.path}, {reasons[pick]}")
    return FoundBoxes(boxes, picks, list(map(clean, names)), classes, used)


def _parse(file: AnnotationPath) -> "native._Coco":
    """UTF-8 is parsed as it is read. Any other file, and a broken one, is decoded whole."""
    if codecs.lookup(file.decoder.given or "utf-8").name.startswith("utf-8"):
        with contextlib.suppress(ValueError):
            return native.read_coco(*file.place, None)
    text = file.decoder.read(file.place)
    if not text or text.isspace():
        raise InputError(f"{file.path}: the file is empty")
    if text[:100].lstrip().startswith("<"):
        raise InputError(
            f"{file.path}: this is XML; for PASCAL VOC, boxes is the folder of such files"
        )
    try:
        return native.read_coco(*file.place, text)
    except ValueError as error:
        raise InputError(f"{file.path}: {error}") from None


COCO = AnnotationReader(lambda path: path.is_file, _read)
