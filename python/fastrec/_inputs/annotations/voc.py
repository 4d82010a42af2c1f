"""Boxes from a folder of PASCAL VOC XML files."""

import os
from collections.abc import Iterator, Sequence

from ..._native import inputs as native
from ..._storage import Location
from ..matching import Ambiguous, Entries, Matcher, Rows, pair, stem
from ..problems import InputError
from ..sources.images import Images
from .reader import AnnotationReader, FoundBoxes
from .voc_xml import Annotation, Unusable, parse_voc

_BATCH = 512


def _read(images: Images, folder: Location) -> FoundBoxes:
    files = _Files(images, folder)
    entries = Entries(
        path=lambda entry: os.path.join(folder.path, files.paths[entry]),
        describe=lambda entry: f"the annotation {files.paths[entry]}",
        missing=f"it has no annotation: no XML file in {folder.path} has its stem",
    )
    picks = pair(images, _match(images, files), entries)
    boxes, numbers = native.Boxes(folder.path), dict[str, int]()
    paired = [row for row, pick in enumerate(picks) if pick >= 0]
    rows = [-1] * len(images)
    parsed = files.parse([picks[row] for row in paired])
    for position, (row, found) in enumerate(zip(paired, parsed, strict=True)):
        rows[row] = position
        if isinstance(found, str):
            images.reject(row, f"{entries.path(picks[row])}: {found}")
            found = Annotation("", 0, 0, [])
        objects = [
            (corners, numbers.setdefault(name, len(numbers)), difficult, truncated, pose)
            for name, corners, difficult, truncated, pose in found.objects
        ]
        boxes.push(files.paths[picks[row]], found.width, found.height, objects)
    boxes.push("", 0, 0, [])  # There must be a row even if every image is rejected.
    return FoundBoxes(boxes, rows, list(numbers), sorted(numbers), range(len(numbers)))


def _match(images: Images, files: "_Files") -> list[Rows | Ambiguous]:
    """Pair by the file's own name first, since <filename> is stale once an image is renamed."""
    matcher = Matcher(images)
    matches = matcher.match(map(stem, files.paths))
    paired = {row for rows in matches if isinstance(rows, tuple) for row in rows}
    if len(paired) < len(images):
        unmatched = [entry for entry, rows in enumerate(matches) if not rows]
        names = ["" if isinstance(one, str) else one.filename for one in files.parse(unmatched)]
        for entry, rows in zip(unmatched, matcher.match(names), strict=True):
            if paired.isdisjoint(rows):
                matches[entry] = rows
    return matches


class _Files:
    """The XML files under a folder."""

    def __init__(self, images: Images, folder: Location) -> None:
        listed, faults, unreadable, _ = native.list_files(*folder)
        paths = listed.paths()
        self.paths = [path for path in paths if path.lower().endswith(".xml")]
        if not self.paths and not unreadable:
            found = next((path for path in paths if path.lower().endswith(".json")), None)
            hint = f"; for COCO, name the file: {os.path.join(folder.path, found)}" if found else ""
            raise InputError(f"{folder.path}: there are no XML files in this folder{hint}")
        for problem in unreadable:
            images.report(*problem)
        self._folder = folder
        self._faults = {paths[row]: reason for row, reason in faults}

    def parse(self, entries: Sequence[int]) -> Iterator[Annotation | str]:
        """Each entry's annotation, or why it has none."""
        root, store = self._folder
        for start in range(0, len(entries), _BATCH):
            paths = [self.paths[entry] for entry in entries[start : start + _BATCH]]
            sound = [os.path.join(root, path) for path in paths if path not in self._faults]
            contents = iter(native.read_files(sound, store))
            for path in paths:
                content = self._faults.get(path) or next(contents)
                try:
                    yield content if isinstance(content, str) else parse_voc(content)
                except Unusable as problem:
                    yield str(problem)


VOC = AnnotationReader(lambda place: True, _read)
