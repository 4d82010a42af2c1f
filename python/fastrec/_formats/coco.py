"""COCO's JSON files of objects and of captions, as COCO, Roboflow and CVAT lay them out."""

import contextlib
import json
import posixpath
import re
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from .._inputs.annotations.boxes import attach_boxes
from .._inputs.annotations.reader import AnnotationPath
from .._inputs.captions import read_coco_captions
from .._inputs.classes import Numbering
from .._inputs.matching import SPLIT, Matcher, spelling, stem
from .._inputs.problems import InputError, some_of
from .._inputs.sources.places import ARCHIVE, Archives, locate_input
from .._inputs.sources.split_names import split_word
from .._inputs.tables.rows import is_export
from .._native import inputs as native
from .._storage import Location
from .class_folders import split_folders
from .format import IMAGE_FILE, Claim, Contents, Format, Level, Splits, Subset, refuse_merging

_NAME = "COCO"
_PEEK = 256 << 10
#: Among more JSON files than this, only those with a likely name are looked into.
_MOST_PEEKS = 16
_LIKELY = re.compile(
    r"coco|annotations?[^/]*$|annotations/[^/]*(train|val|test)|instances|captions"
)
_FILE_NAME = re.compile(rb'"file_name"\s*:\s*("(?:[^"\\]|\\.)*")')


class _File(NamedTuple):
    place: Location
    has_captions: bool
    #: Some of the images that it names.
    names: list[str]

    @property
    def name(self) -> str:
        return posixpath.basename(self.place.path)


def _peek(place: Location) -> _File | None:
    """Judge a JSON file by a few pieces, since it may have gigabytes."""
    size = (native.stat(*place) or (False, 0))[1]
    text = native.read_range(*place, 0, min(size, _PEEK), None) if size else b""
    for start in (size // 2, size - _PEEK) if size > _PEEK else ():
        # Of a zip's member only the start can be read.
        with contextlib.suppress(*[OSError] * isinstance(place.store, Archives)):
            text += native.read_range(*place, start, min(size - start, _PEEK), None)
    keys = set(re.findall(rb'"(\w+)"\s*:', text := text.replace(b"\0", b"")))
    is_coco = {b"images", b"file_name"} <= keys or {b"annotations", b"image_id"} <= keys
    has_objects, name = not keys.isdisjoint((b"bbox", b"segmentation")), place.path.lower()
    has_captions = not has_objects and (b"caption" in keys or "caption" in name.split("/")[-1])
    # Files of panoptic segments, and of one class for each image, have the same outline.
    is_other = b"segments_info" in keys or (b"image_id" in keys and not has_objects)
    if not is_coco or (is_other and not has_captions) or "panoptic_" in name.split("/")[-1]:
        return None
    names = []
    for found in _FILE_NAME.findall(text):
        with contextlib.suppress(ValueError):
            names.append(json.loads(found))
    return _File(place, has_captions, names)


def _peek_all(folder: Location, files: list[str]) -> list[_File]:
    if len(files) > _MOST_PEEKS:
        files = [file for file in files if _LIKELY.search(file.lower())][: 4 * _MOST_PEEKS]
    return list(filter(None, (_peek(folder.inside(file)) for file in files)))


def _claim(contents: Contents) -> Claim | None:
    request = contents.request
    if not request.reads_annotations or not (files := contents.ending("json")):
        return None
    # The COCO file that `export` writes is read together with its table.
    if any(is_export(contents.root.inside(file)) for file in contents.named("metadata.csv")):
        return None
    found = [it for it in _peek_all(contents.root, files) if it.has_captions or not request.boxes]
    if not found:
        return None
    # A file of another split may lie here without its images.
    stems = {stem(posixpath.basename(path)).lower() for path in contents.images.paths}
    last_parts = (map(lambda name: re.split(r"[/\\]", name)[-1].lower(), it.names) for it in found)
    fits = [any(name in stems or stem(name) in stems for name in names) for names in last_parts]
    if not (found := [it for it, fit in zip(found, fits, strict=True) if fit or not it.names]):
        return None
    return Claim(found[0].name, partial(_read_all, contents, found))


def _read_all(contents: Contents, files: list[_File]) -> None:
    splits = {word for file in files if (word := split_word(file.name))}
    refuse_merging(contents.images.shown, sorted(splits))
    _read(files, False, contents)


def _only(files: Iterable[_File]) -> _File | None:
    """COCO publishes key points and stuff beside the instances, which have all the objects."""
    files = list(files)
    files = [file for file in files if file.name.lower().startswith("instances")] or files
    if len(files) > 1:
        argument = "labels" if files[0].has_captions else "boxes"
        raise InputError(
            f"there are several COCO files, {some_of([file.place.path for file in files])}; name "
            f"one in {argument}"
        )
    return files[0] if files else None


def _read(files: list[_File], is_shared: bool, contents: Contents) -> None:
    """With `is_shared`, other splits have their images in the same folder."""
    images, request = contents.images, contents.request
    reads_boxes = request.reads_annotations and not request.boxes
    objects = _only(it for it in files if not it.has_captions) if reads_boxes else None
    captions = _only(it for it in files if it.has_captions) if request.reads_annotations else None
    images.has_own_annotations = bool(objects or captions)
    if captions:
        with images.taking_listed_only(is_shared):
            read_coco_captions(images, captions.place, request.decoder)
        images.report_unpaired()
    if objects:
        source = AnnotationPath(objects.place, request.decoder)
        images.read_boxes = partial(_read_boxes, contents, source, is_shared)
    elif is_shared and not captions:
        listed = json.loads(request.decoder.read(files[0].place))["images"]
        matches = Matcher(images).match(str(image.get("file_name")) for image in listed)
        rows = {row for rows in matches if isinstance(rows, tuple) for row in rows}
        images.leave_to_others(set(range(len(images))) - rows)
    images.files_read += (spelling(it.place.path) for it in (objects, captions) if it)


def _read_boxes(
    contents: Contents, source: AnnotationPath, is_shared: bool, numbering: Numbering
) -> None:
    with contents.images.taking_listed_only(is_shared):
        attach_boxes(contents.images, source, numbering)


def _splits(level: Level) -> Splits | None:
    if level.boxes is not None:
        return None
    by_word: dict[str, list[_File]] = {}
    for folder in _annotation_folders(level):
        files = [file for file in folder.files if file.lower().endswith(".json")]
        for file in _peek_all(folder.place, list(filter(split_word, files))):
            by_word.setdefault(split_word(file.name) or "", []).append(file)
    if not by_word:
        return None
    holder = level.inside("images", "jpegimages", "data")
    folders = split_folders(level) or (split_folders(holder) if holder else {})
    if not folders:
        has_images = any(map(IMAGE_FILE.fullmatch, level.files))
        if not holder and not has_images:
            return None
        home = (level if has_images or not holder else holder).place.path
        return Splits(
            {word: Subset(home, _NAME, partial(_read, it, True)) for word, it in by_word.items()}
        )
    sources: dict[str, Any] = dict(folders)
    for name, source in folders.items():
        if files_of_split := _files_for(name, by_word, folders):
            sources[name] = Subset(source, _NAME, partial(_read, files_of_split, False))
    return Splits(sources)


def _annotation_folders(level: Level) -> list[Level]:
    """COCO's own annotations are in a folder of that name, in an archive of their own."""
    names = [
        it for it in level.files if it.lower().startswith("annotations") and ARCHIVE.search(it)
    ]
    if folder := level.inside("annotations"):
        return [level, folder]
    places = (locate_input(level.place.inside(it).path, level.storage_options) for it in names)
    archives = list(map(level.at, places))
    return [level, *(archive.inside("annotations") or archive for archive in archives)]


def _files_for(name: str, by_word: dict[str, list[_File]], folders: Iterable[str]) -> list[_File]:
    """The files with the folder's own name, or else the only ones of its kind of split."""

    def kind(word: str) -> str | None:
        return found.lastgroup if (found := SPLIT.fullmatch(word)) else None

    exact = [word for word in by_word if word.lower() == name.lower()]
    alike = [word for word in by_word if kind(word) == kind(name)]
    is_only = len(alike) == 1 == sum(kind(folder) == kind(name) for folder in folders)
    return by_word[(exact or alike)[0]] if exact or is_only else []


COCO = Format(_NAME, splits=_splits, claim=_claim, is_annotated=True)
