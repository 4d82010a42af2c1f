"""The images of a conversion, while their labels and annotations are being found."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._errors import ImageError
from ..._native import inputs as native
from ..._storage import slashed
from ..._text import count_of
from ..problems import InputError, some_of, warn
from .places import Archives

_PAGE = 1 << 15
_HIDDEN = re.compile(r"/(?:\.|__MACOSX/|#recycle/|@eaDir/|_fastrec/)")


class OwnLabels(NamedTuple):
    #: An integer or a class name for each image.
    values: Any
    #: The names of the integers, if they have any.
    classes: list[str]
    #: Whether each value is a tuple of labels instead.
    are_sets: bool = False


class OwnBoxes(NamedTuple):
    #: A row for each image.
    boxes: native.Boxes
    #: The name of each class number, and the numbers that occur.
    classes: list[str]
    used: Collection[int]


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


class Images:
    """A table of images, with what is wrong with any of them.

    A rejected image keeps its row until `finish`, so that its annotations are no orphans.
    """

    def __init__(
        self, root: str | None, store: Any, listed: "native._Listed", shown: str | None = None
    ) -> None:
        #: The folder that was listed; None for any source that is a sequence.
        self.root = root
        self.store = store
        #: The root as messages spell it.
        self.shown = self.listed_as = (root or "") if shown is None else shown
        #: Whether that folder was listed with all its files.
        self.is_whole = False
        self.format = "images"
        #: The names of the folders in one under the root, without those that are given.
        self.other_folders: Callable[[str, Set[str]], list[str]] = lambda *_: []
        #: What the source itself says of its images: None where it does not.
        self.own_labels: OwnLabels | None = None
        self.own_boxes: OwnBoxes | None = None
        #: Stores the source's own boxes instead, given a `Numbering`.
        self.read_boxes: Callable[[Any], None] | None = None
        #: A caption or a list of them for each image, or else the features that hold them.
        self.own_captions: Sequence[Any] | None = None
        self.caption_keys: Sequence[str] = ()
        #: Whether any of this was found without an argument that names it, other than in folders.
        self.has_own_annotations = False
        #: Whether the listing has followed the argument `masks` already.
        self.has_listed_masks = False
        #: Whether different images may have one path.
        self.names_repeat = False
        #: The absolute paths of the files of annotations that have been read.
        self.files_read: list[str] = []
        #: The values of a table's columns that `extra` names; None for any other source.
        self.columns: dict[str, Any] | None = None
        #: The files that hold the images, where those are not files of their own.
        self.files: Sequence[str] = ()
        #: Whether rows of Parquet files go by their numbers, which move when files are added.
        self.has_numbered_rows = False
        self.has_folder_labels = False
        self.table, faults, self.problems, ignored = listed
        self._others = ignored if os.sep == "/" else list(map(slashed, ignored))
        self.ignored = list(self._others)
        #: The folders and the parts of archives that could not be listed.
        self.unlistable = list(self.problems)
        #: The rows that belong to other splits. They count as rejected, but are no problem.
        self.unlisted: set[int] = set()
        self._takes_listed_only = False
        self.rejected = dict(faults)
        #: The entries of the annotation just paired that have no image, each with its problem.
        self.unpaired: list[tuple[str, str]] = []
        self.given = len(self.table)
        self._positions: list[int] | None = None

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def paths(self) -> list[str]:
        """The paths that the records store."""
        return self.table.paths()

    def folders(self) -> set[str]:
        """The folders that hold images. Keeping `paths` would double the memory of a plan."""
        found: set[str] = set()
        for start in range(0, len(self), _PAGE):
            page = self.table.take(np.arange(start, min(start + _PAGE, len(self)), dtype=np.uintp))
            found.update(path.rpartition("/")[0] for path in page.paths())
        return found

    @cached_property
    def other_files(self) -> list[str]:
        """The files under the root that are neither images nor hidden, relative to it."""
        start = len(self.listed_as) + bool(self.listed_as and not self.listed_as.endswith("/"))
        files = [path[start:] for path in self._others]
        is_any_hidden = _HIDDEN.search("/".join(["", *files]))
        return [it for it in files if not _HIDDEN.search(f"/{it}")] if is_any_hidden else files

    def used_classes(self) -> list[str]:
        classes = self.table.classes
        counts = np.bincount(self.table.labels() + 1)[1:] if classes else ()
        return [classes[label] for label in np.flatnonzero(counts).tolist()]

    def refuse_guessed(self, names: Iterable[str]) -> None:
        """Raise if any of these names is a zip's, and had to be decoded by a guess."""
        has_any = isinstance(self.store, Archives) and self.store.names.guessed
        if has_any and (name := next(filter(self.store.is_guessed, names), None)):
            raise InputError(
                f"{self.store.paths[0]}: names such as {name!r} are not in UTF-8; name their "
                "text_encoding, such as 'cp437', 'cp1252' or 'gbk'"
            )

    def parallel(self, argument: str, values: Any) -> Any:
        """One of `values` for each row, given one for each path in `src`."""
        if isinstance(values, Set | str | bytes) or not isinstance(values, Iterable):
            raise TypeError(
                f"{argument} must be a sequence, a mapping or a function, "
                f"not {type(values).__name__}"
            )
        if self.root is not None:
            raise ValueError(
                f"{argument} is a sequence, so src must be a sequence of paths in the same order; "
                "with a folder, give a mapping or a function from the path"
            )
        values = np.asarray(values) if hasattr(values, "__array__") else list(values)
        if len(values) != self.given:
            raise ValueError(
                f"{argument} has {count_of(len(values), 'value')}, "
                f"but src has {count_of(self.given, 'path')}"
            )
        return self.current(values)

    def current(self, values: Any) -> Any:
        """One of `values` for each row, given that or one for each row that was listed."""
        if len(values) == len(self) or self._positions is None:
            return values
        return [values[at] for at in self._positions]

    def remove(self, rows: Set[int]) -> None:
        """Forget files that turn out not to be images."""
        kept = [row for row in range(len(self)) if row not in rows]
        self.table = self.table.take(np.array(kept, np.uintp))
        self.paths = [self.paths[row] for row in kept]
        self.rejected = {
            new: self.rejected[row] for new, row in enumerate(kept) if row in self.rejected
        }
        self.unlisted = {new for new, row in enumerate(kept) if row in self.unlisted}
        self._positions = kept if self._positions is None else [self._positions[it] for it in kept]

    def forget_folders(self, names: Set[str]) -> None:
        """Those of these folders that hold no image are not classes: they have another purpose."""
        labels, classes = self.table.labels(), self.table.classes
        used = set(np.unique(labels).tolist()) - {-1}
        gone = [
            label
            for label, name in enumerate(classes)
            if not used or (name in names and label not in used)
        ]
        kept = np.delete(np.array(classes, object), gone).tolist()
        self.table.set_labels(labels - np.searchsorted(gone, labels), kept)

    def set_boxes(self, boxes: native.Boxes, rows: Any, ids: list[int], classes: list[str]) -> None:
        """Store the boxes. Images with no labels or classes take the boxes' list of classes."""
        self.table.set_boxes(boxes, np.asarray(rows, np.uintp), ids, classes)
        labels = self.table.labels()
        if not self.table.classes and (labels == -1).all():
            self.table.set_labels(labels, classes)

    def reject(self, row: int, reason: str) -> None:
        self.rejected.setdefault(row, reason)

    def leave_to_others(self, rows: Iterable[int]) -> None:
        """These images are in the folder of several splits, and not in this one."""
        self.unlisted.update(rows := list(rows))
        self.rejected |= dict.fromkeys(rows, "it belongs to another split")

    @contextmanager
    def taking_listed_only(self, is_on: bool) -> Iterator[None]:
        """Within this, an image that an annotation file lacks belongs to another split."""
        before, self._takes_listed_only = self._takes_listed_only, is_on or self._takes_listed_only
        yield
        self._takes_listed_only = before

    def reject_unlisted(self, rows: Iterable[int], reason: str) -> None:
        """An annotation file has no entry for these images."""
        if self._takes_listed_only:
            self.leave_to_others(rows)
        else:
            for row in rows:
                self.reject(row, reason)

    def report_unpaired(self) -> None:
        """Report the entries without an image, where their file serves no other split."""
        orphans, self.unpaired = self.unpaired, []
        self.report_orphans(orphans)

    def report(self, path: str, reason: str) -> None:
        """Note a problem with a file that has no row."""
        self.problems.append((path, reason))

    def report_orphans(self, orphans: Sequence[tuple[str, str]]) -> None:
        """Note annotations that have no image. A sequence may well be a chosen part of them."""
        if self.root is not None:
            self.problems.extend(orphans)
        elif orphans:
            path, reason = orphans[0]
            warn(f"{count_of(len(orphans), 'annotation')} left unused, first {path}: {reason}")

    def finish(self, on_error: str) -> list[tuple[str, str]]:
        """Raise the first problem, or else drop the rejected rows and return all the problems."""
        faulty = sorted(self.rejected.keys() - self.unlisted)
        own = [(self.table.location(row), self.rejected[row]) for row in faulty]
        self.ignored += map(self.table.location, sorted(self.unlisted))
        problems = list(dict.fromkeys(self.problems)) + own
        if problems and on_error == "raise":
            path, reason = problems[0]
            if others := [os.path.basename(other) for other, _ in problems[1:]]:
                reason += f" (there are also problems with {some_of(others, 3)})"
            raise ImageError(path, f"{reason}; on_error='skip' leaves such files out")
        if self.rejected:
            kept = np.delete(np.arange(len(self), dtype=np.uintp), list(self.rejected))
            self.table = self.table.take(kept)
        if not self:
            cause = "its annotations list none" if self.unlisted else "every file is a mask"
            cause = ": ".join((own or problems)[0]) if problems else cause
            raise InputError(f"there is no image left to convert; {cause}")
        return problems

    def why_empty(self) -> str:
        if self.root is None:
            return "src is an empty sequence: there are no images to convert"
        message = f"{self.shown or '.'}: there are no images in this folder"
        if names := [path.removeprefix(self.shown).lstrip("/") for path in self.ignored]:
            message += f", only {some_of(names, 3)}"
        return message
