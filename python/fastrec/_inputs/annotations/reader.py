"""What every format of boxes is given, and what it has to provide."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ..._native import inputs as native
from ..._storage import Location
from ..classes import Numbering
from ..matching import spelling
from ..sources.images import Images
from ..sources.places import is_file
from ..text import TextDecoder

_READ_TOGETHER = 512


class AnnotationPath:
    """A file or a folder of annotations. A folder is listed once, whichever readers look at it."""

    def __init__(
        self,
        place: Location,
        decoder: TextDecoder,
        listed: list[str] | None = None,
        unreadable: Sequence[tuple[str, str]] = (),
    ) -> None:
        """`listed` has the folder's files, if an earlier listing has found them."""
        self.place, self.path, self.decoder = place, place.path, decoder
        if listed is not None:
            vars(self).update(_listing=(listed, {}, list(unreadable)), is_file=False)

    @cached_property
    def is_file(self) -> bool:
        return is_file(self.place)

    @cached_property
    def _listing(self) -> tuple[list[str], dict[str, str], list[tuple[str, str]]]:
        listed, faults, unreadable, _ = native.list_files(*self.place)
        paths = listed.paths()
        return paths, {paths[row]: reason for row, reason in faults}, unreadable

    @property
    def unreadable(self) -> list[tuple[str, str]]:
        """The folders under this one that cannot be listed, each with the cause."""
        return self._listing[2]

    def files(self, extension: str) -> list[str]:
        """The paths, relative to this folder, that end in `extension` in any letter case."""
        return [path for path in self._listing[0] if path.lower().endswith(extension)]

    def location(self, file: str) -> str:
        return posixpath.join(self.path, file)

    def note_read(self, images: Images, files: Iterable[str]) -> None:
        home = spelling(self.path)
        images.files_read += (f"{home}/{file}" for file in files)

    def read(self, files: Sequence[str]) -> Iterator[bytes | str]:
        """The content of each of the folder's `files`, or the reason why it cannot be read."""
        faults = self._listing[1] if files else {}
        for start in range(0, len(files), _READ_TOGETHER):
            batch = files[start : start + _READ_TOGETHER]
            sound = [self.location(file) for file in batch if file not in faults]
            contents = iter(native.read_files(sound, self.place.store))
            yield from (faults.get(file) or next(contents) for file in batch)


class FoundBoxes(NamedTuple):
    boxes: native.Boxes
    #: The row of `boxes` for each image; -1 for an image that the reader has rejected.
    rows: list[int]
    #: The name of each class number in `boxes`.
    names: list[str]
    #: The names in the order that gives them their ids, and the positions of those that occur.
    classes: list[str]
    used: Collection[int]


class AnnotationReader(NamedTuple):
    recognises: Callable[[AnnotationPath], bool]
    #: Pairs the annotations with the images, and tells `images` of whatever does not pair up.
    read: Callable[[Images, AnnotationPath, Numbering], FoundBoxes]
