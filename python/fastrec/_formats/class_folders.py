"""A folder for each class, as torchvision's `ImageFolder` reads them: loose, or in archives.

Any listed folder has such labels, until another format outranks them.
"""

from functools import partial
from typing import Any

from .._inputs.matching import SPLIT, common_folder
from .._inputs.sources.folder import list_folder
from .._inputs.sources.images import Images
from .._inputs.sources.places import ARCHIVE, locate_input, open_archives
from .._inputs.sources.request import Request
from .._inputs.sources.split_names import files_by_split, is_series, split_word
from .._inputs.sources.split_names import splits_in_disguise as in_disguise
from .._inputs.text import compose
from .._native import inputs as native
from .._storage import Location
from .format import IMAGE_FILE, Contents, Format, Level, Packed, Splits, Subset


def opened(packed: Packed, request: Request) -> Location | None:
    """The archives as one folder. Each is a folder in that, unless they are numbered parts."""
    if not all(ARCHIVE.search(path) for path, _ in packed.files):
        return None
    folders = [ARCHIVE.sub("", name) for name in packed.names]
    are_classes = not request.known_classes.isdisjoint(map(compose, folders))
    if request.wants_labels and is_series(folders) and not are_classes:
        folders = [""] * len(folders)
    named = [(*file, folder) for file, folder in zip(packed.files, folders, strict=True)]
    return open_archives(packed.root.path, named, packed.root.store, request.on_progress)


def _open(packed: Packed, request: Request) -> Images | None:
    if (place := opened(packed, request)) is None:
        return None
    if not packed.names[0]:
        return list_folder(place, packed.files[0][1], request)
    # `leave_out` is not passed on: it names paths on disk, and a folder that stands for an
    # archive may have the same path as one of them.
    images = list_folder(place, place.path, Request())
    images.shown = common_folder([shown for _, shown in packed.files])
    return images


def split_folders(level: Level) -> dict[str, Any]:
    """The folders and the archives that are named after splits, each as a source."""
    place, splits = level.place, dict[str, Any]()
    for folder in level.folders:
        if kind := SPLIT.fullmatch(folder):
            splits[folder] = _inside_wrapper(place.inside(folder).path, level, kind.lastgroup)
    if not splits:
        named = in_disguise([folder for folder in level.folders if "=" not in folder])
        splits = {folder: place.inside(folder).path for folder in named}
    archives = {ARCHIVE.sub("", it): it for it in reversed(level.files) if ARCHIVE.search(it)}
    for name, stems in files_by_split(list(archives), allows_prefix=not splits).items():
        # The folder wins, since it is what the archive beside it was unpacked to.
        if name not in splits:
            paths = [place.inside(archives[stem]).path for stem in stems]
            splits[name] = paths if len(paths) > 1 else _inside_wrapper(paths[0], level)
    return splits


def _inside_wrapper(path: str, level: Level, kind: str | None = None) -> str:
    """train.zip, or the folder it was unpacked to, often holds one folder, train, with everything.

    With `kind`, a folder that is named after another kind of split is a class.
    """
    folders, files = native.list_children(*locate_input(path, level.storage_options))
    inner = SPLIT.fullmatch(folders[0]) if len(folders) == 1 else None
    if not inner or kind not in (None, inner.lastgroup) or any(map(IMAGE_FILE.fullmatch, files)):
        return path
    return f"{path}/{folders[0]}"


def _splits(level: Level) -> Splits | None:
    splits = split_folders(level)
    if not splits and not level.folders:
        splits = _by_file_name(level)
    return Splits(splits) if splits else None


def _by_file_name(level: Level) -> dict[str, Any]:
    """Hugging Face also tells splits by a word in each image's name, as in train_001.jpg."""
    words = {split_word(name) for name in level.files if IMAGE_FILE.fullmatch(name)}
    if None in words or len(words) < 2:
        return {}
    return {str(it): Subset(level.place.path, None, partial(_keep_named, it)) for it in words}


def _keep_named(word: str | None, contents: Contents) -> None:
    paths = enumerate(contents.images.paths)
    contents.images.leave_to_others(row for row, path in paths if split_word(path) != word)


CLASS_FOLDERS = Format("class folders", open=_open, splits=_splits)
