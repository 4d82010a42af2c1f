"""Boxes from YOLO text files, one for each image, named by their folder or by a data.yaml."""

import json
import posixpath
from collections.abc import Iterator, Sequence

from ..._native import inputs as native
from ..._storage import Location
from ..classes import Numbering
from ..matching import (
    Ambiguous,
    Entries,
    Matcher,
    Rows,
    pair,
    spelling,
    split_of,
    stem,
)
from ..problems import InputError, warn
from ..sources.images import Images
from ..text import TextDecoder
from .reader import AnnotationPath, AnnotationReader, FoundBoxes
from .yolo_config import MOST_CLASSES, YoloConfig, find_config, is_config, read_config
from .yolo_paths import LabelFiles, label_files


def _read_folder(images: Images, folder: AnnotationPath, numbering: Numbering) -> FoundBoxes:
    config = find_config(folder.place, folder.decoder, folder.files(""))
    return _Labels(images, folder, config, numbering).read(folder.files(".txt"))


def _read_config(images: Images, file: AnnotationPath, numbering: Numbering) -> FoundBoxes:
    config, labels = read_config(file.place, file.decoder), label_files(images)
    if not any(labels.rows) and _have_moved(images, config):
        # CVAT exports the labels without the images, which may then lie anywhere.
        home = Location(posixpath.dirname(spelling(file.path)), file.place.store)
        folder = AnnotationPath(config.find("labels") or home, file.decoder)
        return _Labels(images, folder, config, numbering).read(folder.files(".txt"))
    return read_own_labels(images, labels, config, file.decoder, numbering)


def read_own_labels(
    images: Images,
    labels: LabelFiles,
    config: YoloConfig | None,
    decoder: TextDecoder,
    numbering: Numbering,
) -> FoundBoxes:
    """Read the files that `label_files` has found."""
    folder = AnnotationPath(labels.folder, decoder, labels.files, images.unlistable)
    config = config or find_config(labels.folder, decoder, labels.files)
    return _Labels(images, folder, config, numbering).read(labels.files, labels.rows)


def _have_moved(images: Images, config: YoloConfig) -> bool:
    """Whether the images are not where the dataset has its own, so that only stems can pair."""
    first = spelling(
        f"{images.root}/{images.paths[0]}" if images.root else images.table.location(0)
    )
    for root in config.roots():
        if first.startswith(f"{root}/"):
            return "/images/" not in first[len(root) :].lower() and not _is_test_split(images)
    return not config.has_in_split(first)


def _is_test_split(images: Images) -> bool:
    return split_of(spelling(images.root or images.table.location(0) + "/..").split("/")) == "test"


class _Labels:
    """The text files under one folder."""

    def __init__(
        self,
        images: Images,
        folder: AnnotationPath,
        config: YoloConfig | None,
        numbering: Numbering,
    ) -> None:
        self._images, self._folder, self._numbering = images, folder, numbering
        self._names, images.format = config.names if config else None, "YOLO"
        if config and config.count and not self._names and not numbering.given:
            self._names = list(map(str, range(config.count)))
        if config:
            images.files_read.append(spelling(config.file.path))
        self._names_from = config.file.path if config and self._names else "classes"
        self._points = config.points if config else None

    def read(self, files: list[str], matches: Sequence[Rows] | None = None) -> FoundBoxes:
        images, folder = self._images, self._folder
        found = self._match(files) if matches is None else matches
        # Lists of classes or of images are text files too, but they hold no boxes.
        unmatched = [entry for entry, rows in enumerate(found) if not rows]
        parsed = self._parse(native.Boxes(""), [files[entry] for entry in unmatched])
        others = {
            at
            for at, one in zip(unmatched, parsed, strict=True)
            if isinstance(one, str) or not one[0]
        }
        kept = [entry for entry in range(len(files)) if entry not in others]
        entries = Entries(
            path=lambda entry: folder.location(files[kept[entry]]),
            describe=lambda entry: f"the labels in {files[kept[entry]]}",
            # Where a part of the folder is lost, an image without a file may well have had boxes.
            missing=f"its labels may be in the part of {folder.path} that cannot be read"
            if files and folder.unreadable
            else None,
        )
        picks = pair(images, [found[entry] for entry in kept], entries)
        # A test split is often published without its labels.
        if max(picks, default=0) < 0 and not _is_test_split(images):
            raise InputError(
                f"no text file in {folder.path} has the stem of an image such as "
                f"{images.table.location(0)}; give the folder of its labels as boxes, or an empty "
                "text file for an image without objects"
            )
        return self._collect(
            {row: files[kept[pick]] for row, pick in enumerate(picks) if pick >= 0}
        )

    def _match(self, files: list[str]) -> list[Rows | Ambiguous]:
        matcher = Matcher(self._images)
        # Under a dataset's root, labels/train/1.txt is for images/train/1.jpg.
        names = [stem(file) for file in files]
        mirrored = ["/images/".join(f"/{name}".rsplit("/labels/", 1))[1:] for name in names]
        names = [
            other if matcher.knows(other) else name
            for name, other in zip(names, mirrored, strict=True)
        ]
        return matcher.match(names)

    def _collect(self, files: dict[int, str]) -> FoundBoxes:
        images, folder = self._images, self._folder
        boxes, rows, used, surplus = native.Boxes(folder.path), [0] * len(images), set[int](), ""
        boxes.push_yolo("", b"", None)  # Row 0 is for the images without a file.
        folder.note_read(images, files.values())
        names = self._names or self._numbering.given_from_zero()
        limit = len(names) if names else MOST_CLASSES
        for (row, file), found in zip(
            files.items(), self._parse(boxes, list(files.values())), strict=True
        ):
            if not isinstance(found, str) and max(found[0], default=0) >= limit:
                known = (
                    f"{self._names_from} names only 0 to {limit - 1}"
                    if names
                    else "that is too large"
                )
                found = f"it has the class number {max(found[0])}, but {known}"
            if isinstance(found, str):
                images.reject(row, f"{folder.location(file)}: {found}")
                continue
            used |= found[0]
            rows[row], surplus = found[2], surplus or (file if found[1] else "")
        if surplus:
            warn(
                f"{folder.location(surplus)} has a value after a box, which is taken for a track "
                "id or a confidence, and left out"
            )
        names = names or [str(number) for number in range(max(used, default=-1) + 1)]
        boxes.set_category_ids(json.dumps({name: number for number, name in enumerate(names)}))
        if self._points:
            boxes.set_skeleton(self._points.names, self._points.flips)
        return FoundBoxes(boxes, rows, names, names, used)

    def _parse(
        self, boxes: native.Boxes, files: list[str]
    ) -> Iterator[tuple[set[int], bool, int] | str]:
        """Add each file to `boxes`, and yield what `push_yolo` says of it, or what is wrong."""
        folder = self._folder
        for file, content in zip(files, folder.read(files), strict=True):
            if isinstance(content, str):
                yield content
                continue
            try:
                # Numbers need no decoding, which would take longer than all the rest.
                if not content.isascii() or b"\0" in content:
                    content = folder.decoder.decode(content, folder.location(file)).encode()
                yield boxes.push_yolo(file, content, self._points.shape if self._points else None)
            except ValueError as error:
                yield error.args[0].removeprefix(f"{folder.location(file)}: ")


YOLO_CONFIG = AnnotationReader(lambda path: is_config(path.path), _read_config)
YOLO_FOLDER = AnnotationReader(lambda path: bool(path.files(".txt")), _read_folder)
