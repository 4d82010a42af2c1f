"""Pairing each image with its further pictures, in the ways that masks are paired."""

import contextlib
import os
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .._native import inputs as native
from .._storage import Location
from .annotations.masks import is_template, pair_by_function, pair_by_template, pair_from_folder
from .options import SampleOptions
from .problems import InputError
from .sharing import SharedBySplits
from .sources.images import Images
from .sources.places import locate_input, object_store_of, pinned

#: A folder, a template, or a function of an image's path.
_Way = Location | Callable[[str], Any]
_MASK = re.compile(r"(?:(?<=has no )|(?<=its )|(?<=the )|(?<=this )|(?<=function for ))masks?\b")


class FurtherImages:
    """What `images=` names, found before any image is listed."""

    def __init__(self, options: SampleOptions, shared: SharedBySplits | None) -> None:
        self._options, self._shared = options, shared or SharedBySplits()
        self._ways = {name: self._way(it) for name, it in (options.images or {}).items()}
        #: The folders that a listing of the images must pass over.
        self.folders = [it.path for it in self._ways.values() if _is_folder(it)]  # type: ignore[union-attr]

    def _way(self, given: Any) -> _Way:
        if callable(given):
            return given  # type: ignore[no-any-return]
        place = locate_input(given, self._options.storage_options)
        return place if is_template(place.path) else pinned(place)

    def pair(self, images: Images) -> None:
        """This comes before the masks, which are then all that is left among the images."""
        if self._ways:
            self._pair_all(images)
        # Beside image files, arrays hold something else, such as features.
        arrays = images.table.array_rows() if images.root is not None else set()
        if 0 < len(arrays) < len(images) and self._options.color != "keep":
            images.ignored += map(images.table.location, sorted(arrays))
            _remove(images, arrays)

    def _pair_all(self, images: Images) -> None:
        owners, paired = self._owners(images), {}
        arrays = images.table.array_rows() if self._options.color != "keep" else set()
        for name, way in self._ways.items():
            rows = [row for row in range(len(images)) if owners.get(row, name) == name]
            if images.root is not None and not arrays.issuperset(set(rows).difference(owners)):
                rows = [row for row in rows if row in owners or row not in arrays]
            paired[name] = _Trial(images, rows, way, self._options, name)
        for name, trial in paired.items():
            trial.give_to(images, name)
        _remove(images, {row for row, owner in owners.items() if owner in paired})
        self._shared.report_orphans(images, "images")

    def _owners(self, images: Images) -> dict[int, str]:
        """For each listed file that is no image, the picture that it is; "" for a mask."""
        ways, masks = dict(self._ways), self._options.masks
        if callable(masks) or isinstance(masks, str | bytes | os.PathLike):
            ways[""] = self._way(masks)
        owners: dict[int, str] = {}
        everything = list(range(len(images)))
        # Of two templates that fit a file, the longer is the more exact.
        for name in sorted(ways, key=lambda it: len(getattr(ways[it], "path", ""))):
            if images.root is not None and _is_folder(way := ways[name]):
                continue
            way = _forgiving(way) if callable(way := ways[name]) else way
            with contextlib.suppress(InputError, ValueError):  # The real pairing raises it again.
                trial = _Trial(images, everything, way, self._options, name)
                owners |= dict.fromkeys(set(everything).difference(trial.rows), name)
        return owners


class _Trial(Images):
    """Some rows of a listing, paired as if the pictures were their masks."""

    def __init__(
        self, images: Images, rows: list[int], way: _Way, options: SampleOptions, name: str
    ) -> None:
        faults = [
            (at, images.rejected[row]) for at, row in enumerate(rows) if row in images.rejected
        ]
        table = images.table.take(np.array(rows, np.uintp))
        super().__init__(images.root, images.store, (table, faults, [], []))
        self._orphans: list[tuple[str, str]] = []
        try:
            self._pair(way, options)
        except (InputError, ValueError, TypeError) as error:
            error.add_note(f"while images[{name!r}] was paired as masks are")
            raise
        #: The rows of the listing that have turned out to be images.
        self.rows = [rows[at] for at in self._positions or range(len(rows))]

    def _pair(self, way: _Way, options: SampleOptions) -> None:
        if callable(way):
            pair_by_function(self, way, options.storage_options)
            return
        is_beside = is_template(way.path) and way.store is None and not os.path.isabs(way.path)
        is_local = [object_store_of(it) is None for it in (way.store, self.store)]
        if not is_beside and is_local[0] != is_local[1]:
            raise ValueError(
                "src and images must both be local files, or both be in an object store"
            )
        (pair_by_template if is_template(way.path) else pair_from_folder)(self, way)

    def report_orphans(self, orphans: Any) -> None:
        self._orphans += orphans

    def give_to(self, images: Images, name: str) -> None:
        def renamed(problems: Any) -> list[tuple[Any, str]]:
            return [(it, _MASK.sub(lambda _: f"picture {name!r}", why)) for it, why in problems]

        for at, reason in renamed(self.rejected.items()):
            images.reject(self.rows[at], reason)
        images.problems += renamed(self.problems)
        images.unpaired += renamed(self.unpaired)
        images.report_orphans(renamed(self._orphans))
        images.ignored += self.ignored
        # The other rows are about to be removed, so any file will do for them.
        picks = np.zeros(len(images), np.uintp)
        picks[self.rows] = np.arange(len(self.rows))
        files: native.Table | None = self.table.masks()
        assert files is not None
        images.table.set_files(name, files.take(picks))


def _is_folder(way: _Way) -> bool:
    return not callable(way) and not is_template(way.path)


def _forgiving(function: Callable[[str], Any]) -> Callable[[str], Any]:
    """It is also asked about the files of other pictures, which it need not understand."""

    def ask(path: str) -> Any:
        with contextlib.suppress(Exception):
            return function(path)
        return None

    return ask


def _remove(images: Images, rows: set[int]) -> None:
    if rows:
        holders = {images.paths[row].partition("/")[0] for row in rows}
        images.remove(rows)
        images.forget_folders(holders)
