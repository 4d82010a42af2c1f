"""Labels from the folders that the images lie in."""

import os

import numpy as np

from ..._text import count_of
from ..classes import Numbering
from ..matching import SPLIT, common_folder
from ..problems import some_of, warn
from ..sources.images import Images


def label_by_folder(images: Images, numbering: Numbering) -> None:
    """Give ids to the folders that the listing took for classes."""
    folders, labels = images.table.classes, images.table.labels()
    if not folders:
        if images.root is None and not numbering.names_only:
            _warn_of_unused_folders(images, set(numbering.given or ()))
        images.table.set_labels(labels, [] if numbering.names_only else numbering.assign([], [])[1])
        return
    counts = np.bincount(labels + 1, minlength=len(folders) + 1)
    used = np.flatnonzero(counts[1:]).tolist()
    if images.root is not None:
        _warn_of_doubts(images, images.shown, [folders[label] for label in used], numbering)
        if loose := int(counts[0]):
            warn(
                f"{images.shown} holds {count_of(loose, 'image')} outside its class folders; "
                "these get the label -1"
            )
    ids, classes = numbering.assign(folders, set(used))
    images.table.set_labels(np.array([*ids, -1], np.int64)[labels], classes)


def _warn_of_doubts(images: Images, root: str, used: list[str], numbering: Numbering) -> None:
    """Warn once if the folders look like something other than classes."""
    folders = images.table.classes
    splits = [name for name in folders if SPLIT.fullmatch(name)]
    become = f"the folders {some_of(folders)} become classes"
    if not numbering.names_only and _looks_like_yolo(images, root, used):
        warn(
            f"{root} looks like a YOLO dataset, but {become} and no box is read; give its "
            "data.yaml to fastrec.write_splits, or its folder of labels as boxes"
        )
    elif len(splits) > 1 or splits == folders:
        warn(
            f"the folders {some_of(splits)} in {root} look like splits, but each becomes a "
            "class; convert them with fastrec.write_splits, or fastrec write --splits"
        )
    elif {"JPEGImages", "Annotations"} <= set(folders):
        warn(f"{root} looks like a PASCAL VOC dataset, but {become}; convert its JPEGImages")
    elif len(used) == 1 and numbering.given is None and (inner := _wrapped_folders(images)):
        # This goes by an image's location, since the folder may stand for an archive.
        row, path = next(pair for pair in enumerate(images.paths) if "/" in pair[1])
        wrapper = images.table.location(row).removesuffix(path[len(inner[0]) :])
        warn(
            f"every image gets the class {used[0]!r}, though it holds the folders "
            f"{some_of(inner[1])}; if those are the classes or the splits, give {wrapper} as src"
        )


def _looks_like_yolo(images: Images, root: str, used: list[str]) -> bool:
    if any(name.startswith("obj_") and name.endswith("_data") for name in used):
        return True
    if not any(name == "images" or SPLIT.fullmatch(name) for name in used):
        return False
    others = ("/" + path.removeprefix(root).replace(os.sep, "/") for path in images.ignored)
    return any("/labels/" in path and path.endswith(".txt") for path in others)


def _wrapped_folders(images: Images) -> tuple[str, list[str]] | None:
    """The deepest folder that holds every image, and its subfolders, if it has several."""
    paths = [path for path in images.paths if "/" in path]
    wrapper = common_folder(paths)
    rests = (path[len(wrapper) + 1 :].partition("/") for path in paths)
    inner = sorted({folder for folder, slash, _ in rests if slash})
    return (wrapper, inner) if len(inner) > 1 else None


def _warn_of_unused_folders(images: Images, classes: set[str]) -> None:
    if classes and os.path.basename(os.path.dirname(images.paths[0])) in classes:
        warn(
            "a sequence of paths takes no labels from its folders, so every label is -1; "
            "give labels=lambda path: pathlib.Path(path).parent.name"
        )
