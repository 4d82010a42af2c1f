"""Labels from the folders that the images lie in."""

import os
import re
from collections.abc import Set
from typing import NamedTuple

import numpy as np

from ..._text import count_of
from ..classes import Numbering, storable
from ..matching import IMAGE_HOLDER, SPLIT, common_folder
from ..problems import InputError, some_of, warn
from ..sharing import SharedBySplits
from ..sources.images import Images
from ..text import compose

_ANNOTATION_HOLDER = re.compile(r"annotations?|labels?|masks?|segmentation\w*", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_OR_CLASSES = "if they are classes, list them in classes"


class ClassLevel(NamedTuple):
    """The depth at which folders are classes."""

    #: The folders that lead there, each of which holds all the images.
    wrappers: list[str]
    #: The folders there that hold images.
    names: list[str]


def find_class_level(images: Images, known: Set[str] = frozenset()) -> ClassLevel:
    """The first level with several folders or a `known` class, or else the top one."""
    used = images.used_classes()
    if len(used) != 1 or images.root is None:
        return ClassLevel([], used)
    paths = [path for path in images.paths if "/" in path]
    wrapper = common_folder(paths)
    chain = wrapper.split("/")
    for depth, name in enumerate(map(storable, chain)):
        if compose(name) in known:
            return ClassLevel(chain[:depth], [name])
    rests = (path[len(wrapper) + 1 :].partition("/") for path in paths)
    inner = sorted({storable(folder) for folder, slash, _ in rests if slash})
    return ClassLevel(chain, inner) if len(inner) > 1 else ClassLevel([], used)


def certain_classes(images: Images) -> list[str]:
    """The folders that are classes whatever the other splits hold."""
    names = find_class_level(images).names
    if len(names) != 1:
        return names
    return [storable(common_folder([it for it in images.paths if "/" in it]).rpartition("/")[2])]


def label_by_folder(images: Images, numbering: Numbering, shared: SharedBySplits) -> None:
    """Give ids to the folders that are classes."""
    if not images.table.classes:
        if images.root is None and not numbering.names_only:
            _refuse_unused_folders(images, set(numbering.given or ()))
        classes = [] if numbering.names_only else numbering.assign([], [])[1]
        images.table.set_labels(images.table.labels(), classes)
        return
    if images.root is not None:
        known = {*shared.known_classes, *map(compose, numbering.given or ())}
        level = find_class_level(images, known | shared.class_folders)
        if shared.known_classes and known.isdisjoint(map(compose, level.names)):
            level = _level_of_new_classes(images, level, shared)
        if not known.issuperset(map(compose, level.names)):
            _refuse_other_folders(images, level, numbering, shared)
        if level.wrappers:
            _label_under(images, level)
    folders, labels = images.table.classes, images.table.labels()
    images.refuse_guessed(folders)
    counts = np.bincount(labels + 1, minlength=len(folders) + 1)
    if images.root is not None and counts[0]:
        warn(
            f"{images.shown} holds {count_of(int(counts[0]), 'image')} outside its class folders; "
            "these get the label -1"
        )
    images.has_folder_labels = True
    ids, classes = numbering.assign(folders, set(np.flatnonzero(counts[1:]).tolist()))
    images.table.set_labels(np.array([*ids, -1], np.int64)[labels], classes)


def _level_of_new_classes(images: Images, level: ClassLevel, shared: SharedBySplits) -> ClassLevel:
    """An append of only new classes has them as deep as the dataset has its own."""
    paths = [path for path in images.paths if "/" in path]
    if len(images.used_classes()) != 1 or all(path.count("/") == 1 for path in paths):
        return level
    chain, depths = common_folder(paths).split("/"), shared.known_depths()
    if depths and paths[0].count("/") == sum(depths) + 1:
        if (above := depths[0]) < len(chain):
            return ClassLevel(chain[:above], [storable(chain[above])])
        if above == len(level.wrappers):
            return level
    raise InputError(
        f"nothing shows which folder of {images.table.location(0)} is its class; list the "
        "dataset's classes and then the new ones in classes"
    )
    depth = shared.known_depth()
    if depth is not None and depth < len(chain):
        return ClassLevel(chain[:depth], [storable(chain[depth])])
    if depth != len(level.wrappers):
        raise InputError(
            f"nothing shows which folders of {images.table.location(0)} are the new classes; list "
            "the dataset's classes and then the new ones in classes"
        )
    return level


def _label_under(images: Images, level: ClassLevel) -> None:
    wrapper = "/".join(level.wrappers) + "/"
    # Where masks were taken out of the listing, a folder without images may have held them.
    others = (
        images.other_folders(wrapper[:-1], set(level.names)) if len(images) == images.given else []
    )
    classes = sorted({*level.names, *map(storable, others)})
    ids = {name: label for label, name in enumerate(classes)}
    parts = (path.removeprefix(wrapper).partition("/") for path in images.paths)
    labels = [ids[storable(folder)] if slash else -1 for folder, slash, _ in parts]
    images.table.set_labels(np.array(labels, np.int64), classes)


def refuse_splits(images: Images, names: list[str], least: int = 2) -> None:
    """Folders that are named after splits are neither classes nor one dataset."""
    splits = [name for name in names if SPLIT.fullmatch(name)]
    splits = splits if len(splits) >= least else _splits_in_disguise(names)
    if splits:
        raise InputError(
            f"the folders {some_of(splits)} in {images.shown or 'src'} look like splits; give one "
            "as src, or convert all with fastrec.write_splits or --splits, without fractions; "
            f"{_OR_CLASSES}, and to merge them give labels=None"
        )


def _splits_in_disguise(names: list[str]) -> list[str]:
    """Names that differ only in a split's word, such as cars_train and cars_test."""
    families: dict[tuple[str, ...], dict[str | None, str]] = {}
    for name in names:
        words = _WORD.findall(name)
        if split := next(filter(None, map(SPLIT.fullmatch, words)), None):
            rest = tuple("" if word == split[0] else word for word in words)
            families.setdefault(rest, {})[split.lastgroup] = name
    return next((list(found.values()) for found in families.values() if len(found) > 1), [])


def _refuse_other_folders(
    images: Images, level: ClassLevel, numbering: Numbering, shared: SharedBySplits
) -> None:
    """Raise if the folders look like something other than classes."""
    root, folders = images.shown, images.table.classes
    if not numbering.names_only and _looks_like_yolo(images):
        raise InputError(
            f"{root} looks like a YOLO dataset; give its data.yaml to fastrec.write_splits, or its "
            f"folder of labels as boxes; of its folders {some_of(folders)}, {_OR_CLASSES}"
        )
    refuse_splits(images, level.names if level.wrappers else folders)
    if not shared.count:
        refuse_splits(images, level.wrappers + level.names * (len(level.names) == 1), least=1)
    holder = next(filter(IMAGE_HOLDER.fullmatch, level.names), None)
    others = images.other_folders("/".join(level.wrappers), set(level.names)) if holder else []
    if holder and (beside := list(filter(_ANNOTATION_HOLDER.fullmatch, level.names + others))):
        raise InputError(
            f"{root} holds images in {holder!r} and their annotations in {some_of(beside)}; give "
            f"{holder!r} as src, and the annotations as masks or boxes; {_OR_CLASSES}"
        )
    if level.wrappers and (empty := _empty_folders(images)):
        raise InputError(
            f"the classes in {root} could be {some_of(folders)}, of which {some_of(empty)} hold "
            f"nothing, or {some_of(level.names)}; say which in classes"
        )


def _other_files(images: Images) -> list[str]:
    """The files that are no images, each starting with a slash."""
    paths = (path.removeprefix(images.shown).replace(os.sep, "/") for path in images.ignored)
    return ["/" + path.lstrip("/") for path in paths]


def _empty_folders(images: Images) -> list[str]:
    filled = {*images.used_classes(), *(storable(it.split("/")[1]) for it in _other_files(images))}
    return [name for name in images.table.classes if name not in filled]


def _looks_like_yolo(images: Images) -> bool:
    used = images.used_classes()
    if any(name.startswith("obj_") and name.endswith("_data") for name in used):
        return True
    if len(used) > 1 and not any(name == "images" or SPLIT.fullmatch(name) for name in used):
        return False
    return any("/labels/" in path and path.endswith(".txt") for path in _other_files(images))


def _refuse_unused_folders(images: Images, classes: set[str]) -> None:
    if classes and os.path.basename(os.path.dirname(images.paths[0])) in classes:
        raise InputError(
            "a sequence of paths takes no labels from its folders, though classes names them; give "
            "labels=lambda path: pathlib.Path(path).parent.name, or labels=None"
        )
