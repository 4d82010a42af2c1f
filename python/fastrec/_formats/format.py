"""What a format is asked, and what it answers."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from .._inputs.matching import spelling
from .._inputs.problems import InputError, some_of
from .._inputs.sources.images import Images
from .._inputs.sources.request import Request
from .._inputs.text import TextDecoder
from .._native import inputs as native
from .._storage import Location

#: The name of an image's file, as far as its extension tells.
IMAGE_FILE = re.compile(r".*\.(jpe?g|png|webp|bmp|gif|tiff?)", re.IGNORECASE)


class Packed(NamedTuple):
    """Files that hold images, such as archives."""

    #: The folder that they lie in, or the archive itself where `src` is one.
    root: Location
    #: Each one's path, and its spelling in messages.
    files: Sequence[tuple[str, str]]
    #: Each one's name under `root`. It is empty where `src` is one file.
    names: Sequence[str]


class Contents:
    """A folder that has been listed: its images, and the other files among them."""

    def __init__(self, images: Images, request: Request) -> None:
        self.images, self.request = images, request
        self.root = Location(images.root or "", images.store)
        #: Tables that lie outside the folder, and may have rows for its images.
        self.outer_tables: list[Location] = []

    def ending(self, *extensions: str) -> list[str]:
        """The relative paths of the other files that have one of these extensions."""
        return [file for it in extensions for file in self._by_extension.get(it, ())]

    def named(self, *names: str) -> list[str]:
        """Those that have one of these names, in any folder."""
        files = self.ending(*dict.fromkeys(name.rpartition(".")[2] for name in names))
        return [file for file in files if posixpath.basename(file).lower() in names]

    def keep_only(self, is_kept: Callable[[str], bool]) -> None:
        """Report the images whose paths fail this test as ignored."""
        images = self.images
        if rows := {row for row, path in enumerate(images.paths) if not is_kept(path)}:
            images.ignored += map(images.table.location, sorted(rows))
            images.remove(rows)

    def note_read(self, files: Iterable[str]) -> None:
        home = spelling(self.root.path)
        self.images.files_read += (f"{home}/{file}" for file in files)

    @cached_property
    def _by_extension(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in self.images.other_files:
            found.setdefault(file.rpartition(".")[2].lower(), []).append(file)
        return found


class Claim(NamedTuple):
    """A format's word that a folder is laid out in its way."""

    #: A file that shows it.
    evidence: str
    #: Gives the images their labels, masks, boxes and captions.
    read: Callable[[], None]


class Subset(NamedTuple):
    """A split that is not all of one folder, or whose annotations lie elsewhere. It is a source."""

    src: Any
    #: The format's name, and what it makes of the listed `src`. With None, the table is asked.
    format: str | None
    read: Callable[[Contents], None]


class Level(NamedTuple):
    """One folder, which may hold the splits."""

    place: Location
    #: The names of what lies in it, without clutter and `dst`.
    folders: list[str]
    files: list[str]
    #: These are as `write_splits` takes them, so they may be dicts by split.
    masks: Any
    boxes: Any
    decoder: TextDecoder
    storage_options: Any
    #: The folder that the splits are written to.
    dst: str

    def at(self, place: Location) -> "Level":
        folders, files = native.list_children(*place)
        folders = [name for name in folders if spelling(place.inside(name).path) != self.dst]
        return self._replace(place=place, folders=folders, files=files)

    def inside(self, *names: str) -> "Level | None":
        """The first of its folders that has one of these names, in any letter case."""
        found = (folder for name in names for folder in self.folders if folder.lower() == name)
        return next((self.at(self.place.inside(folder)) for folder in found), None)


class Splits(NamedTuple):
    sources: dict[str, Any]
    #: What stands in for the argument `boxes`, if that is not given.
    boxes: Any = None
    #: The files that were read to find them.
    files_read: Sequence[str] = ()


class Format(NamedTuple):
    """Each function answers None where the source is not of this format."""

    name: str
    #: Lists the images that files such as archives hold.
    open: Callable[[Packed, Request], Images | None] = lambda packed, request: None
    #: The splits that one file describes.
    describe: Callable[[Level], Splits | None] = lambda file: None
    #: The splits that a folder holds.
    splits: Callable[[Level], Splits | None] = lambda level: None
    claim: Callable[[Contents], Claim | None] = lambda contents: None
    #: Whether its claim outranks class folders, and the claims of formats without this.
    is_annotated: bool = False


def refuse_merging(where: str, names: Iterable[str]) -> None:
    """Raise if there are several splits."""
    if len(names := list(names)) > 1:
        raise InputError(
            f"{where} has the splits {some_of(names)}; convert them with fastrec.write_splits or "
            "--splits, without fractions, or give one split's images as src and its annotations "
            "as boxes"
        )


def paths_in(source: Any) -> list[str]:
    """The paths that a split's source names, or an argument such as `masks`."""
    if isinstance(source, Subset):
        return paths_in(source.src)
    if isinstance(source, Mapping | list):
        items = source.values() if isinstance(source, Mapping) else source
        return [path for item in items for path in paths_in(item)]
    return [os.fsdecode(source)] if isinstance(source, str | os.PathLike) else []
