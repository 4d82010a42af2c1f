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
from ..sources.split_names import splits_in_disguise
from ..text import compose

_ANNOTATION_HOLDER = re.compile(r"annotations?|labels?|masks?|segmentation\w*", re.IGNORECASE)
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
            _refuse_other_folders(images, level, shared)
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
    splits = splits if len(splits) >= least else splits_in_disguise(names)
    if splits:
        raise InputError(
            f"the folders {some_of(splits)} in {images.shown or 'src'} look like splits; give one "
            "as src, or convert all with fastrec.write_splits or --splits, without fractions; "
            f"{_OR_CLASSES}, and to merge them give labels=None"
        )


def _refuse_other_folders(images: Images, level: ClassLevel, shared: SharedBySplits) -> None:
    """Raise if the folders look like something other than classes."""
    root, folders = images.shown, images.table.classes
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


def _empty_folders(images: Images) -> list[str]:
    others = (path.removeprefix(images.listed_as).lstrip("/") for path in images.ignored)
    filled = {*images.used_classes(), *(storable(path.partition("/")[0]) for path in others)}
    return [name for name in images.table.classes if name not in filled]


def _refuse_unused_folders(images: Images, classes: set[str]) -> None:
    if classes and os.path.basename(os.path.dirname(images.paths[0])) in classes:
        raise InputError(
            "a sequence of paths takes no labels from its folders, though classes names them; give "
            "labels=lambda path: pathlib.Path(path).parent.name, or labels=None"
        )
