"""Boxes from a folder of PASCAL VOC XML files."""

from collections.abc import Iterator
from typing import Any

from ..._native import inputs as native
from ..classes import Numbering
from ..matching import Ambiguous, Entries, Matcher, Rows, pair, stem
from ..sources.images import Images
from .reader import AnnotationPath, AnnotationReader, FoundBoxes
from .voc_xml import Annotation, Unusable, parse_voc


def _recognises(folder: AnnotationPath) -> bool:
    return not folder.is_file and bool(folder.files(".xml"))


def _read(images: Images, folder: AnnotationPath, _: Numbering) -> FoundBoxes:
    files = folder.files(".xml")
    entries = Entries(
        path=lambda entry: folder.location(files[entry]),
        describe=lambda entry: f"the annotation {files[entry]}",
        missing=f"it has no annotation: no XML file in {folder.path} has its stem",
    )
    picks = pair(images, _match(images, folder, files), entries)
    boxes, numbers = native.Boxes(folder.path), dict[str, int]()
    paired = [row for row, pick in enumerate(picks) if pick >= 0]
    folder.note_read(images, (files[picks[row]] for row in paired))
    rows = [-1] * len(images)
    parsed = _parse(folder, [files[picks[row]] for row in paired])
    for position, (row, found) in enumerate(zip(paired, parsed, strict=True)):
        rows[row] = position
        if isinstance(found, str):
            images.reject(row, f"{entries.path(picks[row])}: {found}")
            found = Annotation("", 0, 0, [])
        objects = [
            (it.corners, it.rotation, numbers.setdefault(it.name, len(numbers)))
            for it in found.objects
        ]
        attributes: dict[str, list[Any]] = {
            "box_difficult": [it.difficult for it in found.objects],
            "box_truncated": [it.truncated for it in found.objects],
            "box_views": [it.pose for it in found.objects],
        }
        boxes.push(files[picks[row]], found.width, found.height, objects, attributes)
    boxes.push("", 0, 0, [], {})  # There must be a row even if every image is rejected.
    return FoundBoxes(boxes, rows, list(numbers), sorted(numbers), range(len(numbers)))


def _match(images: Images, folder: AnnotationPath, files: list[str]) -> list[Rows | Ambiguous]:
    """Pair by the file's own name first, since <filename> is stale once an image is renamed."""
    matcher = Matcher(images)
    matches = matcher.match(map(stem, files))
    paired = {row for rows in matches if isinstance(rows, tuple) for row in rows}
    if len(paired) < len(images):
        unmatched = [entry for entry, rows in enumerate(matches) if not rows]
        parsed = _parse(folder, [files[entry] for entry in unmatched])
        names = ["" if isinstance(one, str) else one.filename for one in parsed]
        for entry, rows in zip(unmatched, matcher.match(names), strict=True):
            if paired.isdisjoint(rows):
                matches[entry] = rows
    return matches


def _parse(folder: AnnotationPath, files: list[str]) -> Iterator[Annotation | str]:
    """Each file's annotation, or why it has none."""
    for file, content in zip(files, folder.read(files), strict=True):
        try:
            if isinstance(content, str):
                yield content
            else:
                yield parse_voc(content, folder.location(file), folder.decoder)
        except Unusable as problem:
            yield str(problem)


VOC = AnnotationReader(_recognises, _read)
