"""Finding each image's YOLO text file, and telling such files from other text."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..._native import inputs as native
from ..._storage import Location
from ..matching import Rows, common_folder, spelling, stem
from ..sources.images import Images

_FRACTION = rb"\s+[-+]?(?:[01](?:\.\d*)?|\.\d+|\d(?:\.\d*)?e[-+]\d+)"
_LINE = re.compile(rb"\W{0,3}\d+(?:\.0*)?(?:%s){4}(?:\s|\Z)" % _FRACTION, re.IGNORECASE)
_LABELS = {"Images": "Labels", "IMAGES": "LABELS"}


class LabelFiles(NamedTuple):
    #: The folder that holds them all, or in which they were looked for.
    folder: Location
    files: list[str]
    #: The images that each file is for.
    rows: list[Rows]


def are_yolo_lines(texts: Iterable[bytes | str]) -> bool:
    """Whether most of the files that hold anything start with a class number and four fractions."""
    filled = [
        it.replace(b"\0", b"").strip() for it in texts if isinstance(it, bytes) and it.strip()
    ]
    return 2 * sum(map(bool, map(_LINE.match, filled))) > len(filled)


def label_folders(folder: str) -> list[str]:
    """As in Ultralytics, `labels` takes the place of the last `images`. Else they lie beside."""
    parts = folder.split("/")
    at = max((at for at, part in enumerate(parts) if part.lower() == "images"), default=None)
    if at is None:
        return [folder]
    names = dict.fromkeys([_LABELS.get(parts[at], "labels"), "labels"])
    return [*("/".join([*parts[:at], name, *parts[at + 1 :]]) for name in names), folder]


def label_files(images: Images, only_listed: bool = False) -> LabelFiles:
    """With `only_listed`, nothing is looked for outside the folder that was listed."""
    by_folder: dict[str, dict[str, Rows]] = {}
    for row, path in enumerate(images.paths):
        folder, _, name = (path if images.root else images.table.location(row)).rpartition("/")
        stems, name = by_folder.setdefault(folder, {}), stem(name)
        stems[name] = (*stems.get(name, ()), row)
    texts_in, found, tried = _text_lister(images, only_listed), dict[str, Rows](), []
    for folder, stems in by_folder.items():
        candidates = label_folders(spelling(posixpath.join(images.root or "", folder)))
        fitting = (it for it in candidates if not stems.keys().isdisjoint(texts_in(it)))
        tried.append(home := next(fitting, candidates[0]))
        for name, file in texts_in(home).items():
            # A sequence may be a part of its folder, so only a whole folder has orphans.
            if name in stems or images.root is not None:
                path = f"{home}/{file}"
                found[path] = found.get(path, ()) + stems.get(name, ())
    shared = common_folder(list(found) or [f"{folder}/" for folder in tried])
    files = [path[len(shared) + 1 :] for path in found]
    return LabelFiles(Location(shared or "/", images.store), files, list(found.values()))


def _text_lister(images: Images, only_listed: bool) -> Callable[[str], dict[str, str]]:
    """Gives the text files of a folder by their stems. No folder is listed a second time."""
    home = spelling(images.root) if images.root and images.is_whole else None
    known: dict[str, dict[str, str]] = {}
    for file in images.other_files if home else ():
        if file[-4:].lower() == ".txt":
            folder, _, name = f"{home}/{file}".rpartition("/")
            known.setdefault(folder, {})[name[:-4]] = name

    def texts_in(folder: str) -> dict[str, str]:
        if folder not in known:
            known[folder] = {}
            if not only_listed and not (home and f"{folder}/".startswith(f"{home}/")):
                with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                    names = native.list_children(folder, images.store)[1]
                    known[folder] = {it[:-4]: it for it in names if it[-4:].lower() == ".txt"}
        return known[folder]

    return texts_in
