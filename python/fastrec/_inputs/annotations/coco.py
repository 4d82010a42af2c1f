"""Boxes from a COCO JSON file."""

import os
import re

from ..._native import inputs as native
from ..classes import Numbering
from ..matching import Entries, Matcher, pair
from ..problems import InputError
from ..sources.images import Images
from ..text import clean
from .reader import AnnotationPath, AnnotationReader, FoundBoxes

# A string or a comment that is never closed runs to the end, so that it is scanned only once.
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?'
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
#: Matches NaN, a comment or a trailing comma, and also a string, so that its inside is skipped.
_NONSTANDARD_JSON = re.compile(
    rf"({_STRING})|(NaN|-?Infinity)|{_COMMENT}|,(?=(?:\s|{_COMMENT})*+[\]}}])", re.DOTALL
)


def _read(images: Images, file: AnnotationPath, _: Numbering) -> FoundBoxes:
    boxes, names, file_names, used, faults, strays, _rotated = _parse(file)
    source = os.path.basename(file.path)
    entries = Entries(
        path=lambda entry: os.path.join(images.root or "", file_names[entry]),
        describe=lambda entry: f"the file_name {file_names[entry]!r} in {source}",
        missing=f'{file.path} does not list it among its "images"',
    )
    for reason in strays:
        images.report(file.path, reason)
    picks = pair(images, Matcher(images).match(file_names), entries)
    reasons = dict(reversed(faults))
    for row, pick in enumerate(picks):
        if pick in reasons:
            images.reject(row, f"in {file.path}, {reasons[pick]}")
    names = list(map(clean, names))
    return FoundBoxes(boxes, picks, names, names, used)


def _parse(file: AnnotationPath) -> "native._Coco":
    text = file.decoder.read(file.place)
    if not text or text.isspace():
        raise InputError(f"{file.path}: the file is empty")
    if text[:100].lstrip().startswith("<"):
        raise InputError(
            f"{file.path}: this is XML; for PASCAL VOC, boxes is the folder of such files"
        )
    try:
        return native.read_coco(file.path, text)
    except ValueError:
        strict = _NONSTANDARD_JSON.sub(_make_strict, text)
    try:
        return native.read_coco(file.path, strict)
    except ValueError as error:
        raise InputError(f"{file.path}: {error}") from None


def _make_strict(match: re.Match[str]) -> str:
    """Line numbers stay as they were, for the parser's messages."""
    return match[1] or ("null" if match[2] else " " + "\n" * match[0].count("\n"))


COCO = AnnotationReader(lambda path: path.is_file, _read)
