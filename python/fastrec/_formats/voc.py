"""PASCAL VOC: its own folders, or an XML file beside each image as LabelImg saves it."""

import posixpath
import re
from functools import partial

import numpy as np

from .._inputs.annotations.boxes import attach_boxes
from .._inputs.annotations.masks import set_masks
from .._inputs.annotations.reader import AnnotationPath
from .._inputs.matching import SPLIT, common_folder, spelling, stem
from .._inputs.text import TextDecoder
from .._native.inputs import Table
from .._storage import Location
from .format import Claim, Contents, Format, Level, Splits, Subset, refuse_merging

_NAME = "PASCAL VOC"
_IMAGES = re.compile(r"(.*/)?JPEGImages/", re.IGNORECASE)
_IS_VOC = re.compile(rb"<(\w+:)?annotation[\s>/]", re.IGNORECASE)
_SAMPLE = 8
#: Where a PNG has its colour type, and the types of grey and of a palette.
_COLOR_TYPE, _PLAIN_TYPES = slice(25, 26), (b"\0", b"\3")


def _claim(contents: Contents) -> Claim | None:
    request = contents.request
    if not request.reads_annotations:
        return None
    if (home := _only_home(contents.images.folders())) and (claim := _claim_root(contents, home)):
        return claim
    xml = contents.ending("xml")
    if not xml or request.boxes:
        return None
    paths = contents.images.paths
    stems = {stem(posixpath.basename(path)) for path in paths}
    xml = [file for file in xml if posixpath.basename(file)[:-4] in stems]
    if 2 * len(xml) < len(paths) or not _are_voc(contents, xml):
        return None
    return Claim(xml[0], partial(_read_boxes, contents, xml))


def _only_home(folders: set[str]) -> str | None:
    """The folder called JPEGImages, with its slash, if there is one and no other."""
    homes = {found[0] for folder in folders if (found := _IMAGES.match(f"{folder}/"))}
    return homes.pop() if len(homes) == 1 else None


def _claim_root(contents: Contents, home: str) -> Claim | None:
    root = home[: -len("JPEGImages/")]
    xml, masks = _annotations(contents, root), _mask_rows(contents, root)
    if not (masks or _are_voc(contents, xml)):
        return None

    def read() -> None:
        sets = f"{root}ImageSets/".lower()
        lists = [file for file in contents.ending("txt") if file.lower().startswith(sets)]
        by_kind = {kind: _split_lists(lists, kind) for kind in ("Main", "Segmentation")}
        splits = by_kind["Segmentation" if contents.request.masks else "Main"]
        refuse_merging(contents.images.shown, splits or by_kind["Segmentation"])
        _read_root(contents, home, None)

    return Claim(xml[0] if xml else f"{root}SegmentationClass", read)


def _annotations(contents: Contents, root: str) -> list[str]:
    return [
        it for it in contents.ending("xml") if it.lower().startswith(f"{root}annotations/".lower())
    ]


def _mask_rows(contents: Contents, root: str) -> dict[str, int]:
    """The row of each mask, by its name without the extension."""
    home, paths = f"{root}SegmentationClass/", enumerate(contents.images.paths)
    return {stem(path[len(home) :]): row for row, path in paths if path.startswith(home)}


def _are_voc(contents: Contents, files: list[str]) -> bool:
    sample = files[:: len(files) // _SAMPLE + 1]
    texts = AnnotationPath(contents.root, contents.request.decoder, listed=sample).read(sample)
    return any(isinstance(it, bytes) and _IS_VOC.search(it.replace(b"\0", b"")) for it in texts)


def _read_root(contents: Contents, home: str, names: set[str] | None) -> None:
    """`names` are the images of one split."""
    images, request, root = contents.images, contents.request, home[: -len("JPEGImages/")]
    masks, listed, faults = _mask_rows(contents, root), images.table, list(images.rejected.items())
    contents.keep_only(lambda path: path.startswith(home))
    stems = [stem(path[len(home) :]) for path in images.paths]
    if names is not None:
        images.leave_to_others(row for row, name in enumerate(stems) if name not in names)
        for name in sorted(names.difference(stems)):
            images.report(
                contents.root.inside(home + name).path, "its split lists it, but it is missing"
            )
    if not request.reads_annotations:
        return
    images.has_own_annotations = True
    own = set(stems) if names is None else names
    xml = _annotations(contents, root)
    start = len(f"{root}Annotations/")
    # A test split is often published without its annotations.
    if xml and (names is None or any(file[start:-4] in own for file in xml)):
        _read_boxes(contents, xml)
    is_wanted = not xml or (masks.keys() >= set(stems) and _hold_ids(contents, listed, masks))
    if is_wanted and not request.masks and not own.isdisjoint(masks):
        picks = [masks.get(name, -1) for name in stems]
        for row in np.flatnonzero(np.array(picks) < 0).tolist():
            images.reject(row, f"it has no mask in {root}SegmentationClass")
        set_masks(images, listed, faults, picks)
        paths = listed.paths()
        contents.note_read(paths[masks[name]] for name in own & masks.keys())


def _hold_ids(contents: Contents, listed: Table, masks: dict[str, int]) -> bool:
    """Masks in colour need `mask_values` to say what each colour is."""
    file = listed.paths()[min(masks.values())]
    head = contents.root.inside(file).read_bytes()
    return contents.request.has_mask_values or head[_COLOR_TYPE] in _PLAIN_TYPES


def _read_boxes(contents: Contents, files: list[str]) -> None:
    shared = common_folder(files)
    place = contents.root.inside(shared) if shared else contents.root
    listed = [file[len(shared) + bool(shared) :] for file in files]
    folder = AnnotationPath(place, contents.request.decoder, listed=listed)
    contents.images.read_boxes = partial(attach_boxes, contents.images, folder)


def _split_lists(files: list[str], kind: str) -> dict[str, str]:
    """`trainval` is two splits in one, and lists such as `cat_train` are for one class."""
    own = (it for it in files if posixpath.basename(posixpath.dirname(it)).lower() == kind.lower())
    lists = {name: it for it in own if SPLIT.fullmatch(name := stem(posixpath.basename(it)))}
    if any(name.lower() in ("train", "val") for name in lists):
        return {name: file for name, file in lists.items() if name.lower() != "trainval"}
    return lists


def _splits(level: Level) -> Splits | None:
    home = next((name for name in level.folders if name.lower() == "jpegimages"), None)
    sets = level.inside("imagesets") if home else None
    if not sets:
        return None
    has_boxes = "annotations" in map(str.lower, level.folders)
    kinds = ("main", "segmentation") if has_boxes and not level.masks else ("segmentation", "main")
    if not (folder := sets.inside(*kinds)):
        return None
    files = [folder.place.inside(file).path for file in folder.files if file.endswith(".txt")]
    sources = {
        name: Subset(level.place.path, _NAME, partial(_read_split, f"{home}/", file, level.decoder))
        for name, file in _split_lists(files, posixpath.basename(folder.place.path)).items()
    }
    return Splits(sources) if sources else None


def _read_split(home: str, file: str, decoder: TextDecoder, contents: Contents) -> None:
    lines = decoder.read(Location(file, contents.root.store)).splitlines()
    names = {line.strip().replace("\\", "/") for line in lines} - {""}
    contents.images.files_read.append(spelling(file))
    _read_root(contents, home, names)


VOC = Format(_NAME, splits=_splits, claim=_claim, is_annotated=True)
