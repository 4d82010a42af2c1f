"""Several datasets as one."""

import dataclasses
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

from .._native import records as _native
from .._records import Records
from .._warnings import warn
from .base import BaseDataset
from .selection import implied_features

_Dataset = TypeVar("_Dataset", bound=BaseDataset)


class JoinedRecords(Records):
    """The records of several open `Records`, none of which is joined itself."""

    def __init__(self, parts: list[Records]) -> None:
        self.parts = parts
        self._set = _native.concat([part._set for part in parts])
        self._bind(self._set)

    def __reduce__(self) -> tuple[Any, ...]:
        return JoinedRecords, (self.parts,)


def concat(datasets: Iterable[_Dataset]) -> _Dataset:
    """One view of several datasets or views, with the records of each in turn.

    Class lists are joined by name, in the order in which the names first appear, and labels and
    box labels are renumbered to match. No file is changed or copied.

    Raises:
        ValueError: The datasets read their features differently, or only some name their classes.

    Example:
        ```python
        both = fastrec.concat([fastrec.Dataset("pets/"), fastrec.Dataset("farm/")])
        ```
    """
    views = _checked(datasets)
    # Views of one dataset share its open files.
    parts = list({id(part): part for view in views for part in parts_of(view._records)}.values())
    starts = dict(zip(map(id, parts), _starts(parts).tolist(), strict=False))
    _check_labels(views)
    if len({part._stored_options.get("color") == "bgr" for part in parts}) > 1:
        warn('only some of these datasets have color="bgr", so their channels differ in order')
    records = parts[0] if len(parts) == 1 else JoinedRecords(parts)
    is_whole = sum(map(len, views)) == len(records) and all(it._subset is None for it in views)
    subset = None if is_whole else np.concatenate([_rows(view, starts) for view in views])
    fixed_size = records._set.image_shape is not None
    selection = dataclasses.replace(
        views[0]._selection, fixed_size=fixed_size, implied=implied_features(records)
    )
    return views[0]._view(_records=records, _subset=subset, _selection=selection)


def _checked(datasets: Iterable[_Dataset]) -> list[_Dataset]:
    if isinstance(datasets, BaseDataset | str) or not isinstance(datasets, Iterable):
        raise TypeError(f"concat takes a list of datasets, not {datasets!r}")
    views = list(datasets)
    if not views:
        raise ValueError("concat needs at least one dataset")
    for number, view in enumerate(views):
        if not isinstance(view, BaseDataset):
            raise TypeError(f"datasets[{number}] is {view!r:.60}; open it with fastrec.Dataset")
        if view._functions.has_index:
            raise ValueError(f"datasets[{number}] has an index; call with_index after concat")
        ours, first = view._selection, views[0]._selection
        differences = {
            "features": _declared(view) != _declared(views[0]),
            "to_tuple": (ours.names, ours.container) != (first.names, first.container),
            "map": view._functions != views[0]._functions,
        }
        for what in filter(differences.get, differences):
            raise ValueError(
                f"datasets[{number}] differs from datasets[0] in its {what}, but one view reads "
                "all its records alike; give them the same, or apply it to the result of concat"
            )
    return views


def _declared(view: BaseDataset) -> dict[str, str]:
    return {name: repr(feature) for name, feature in (view._selection.features or {}).items()}


def _check_labels(views: list[_Dataset]) -> None:
    """Ids without names cannot be joined with named ones."""
    named = [view for view in views if view.classes]
    for number, view in enumerate(views):
        if named and not view.classes and (view.labels != -1).any():
            raise ValueError(
                f"datasets[{number}] has labels but no class names, so they cannot be matched with "
                "those of the others; name them with save(dst, classes=[...])"
            )
    widths = {view._records._stored_options.get("multi_label") for view in views}
    if len(widths) > 1 and (None in widths or not named):
        raise ValueError(
            "the datasets' multi-hot labels do not match; write all of them with "
            "multi_label=True and with class names"
        )


def parts_of(records: Records) -> list[Records]:
    return records.parts if isinstance(records, JoinedRecords) else [records]


def _starts(parts: list[Records]) -> Any:
    return np.cumsum([0, *map(len, parts)], dtype=np.int64)


def _rows(view: BaseDataset, starts: dict[int, int]) -> Any:
    """The view's records, numbered as in the concatenation whose parts begin at `starts`."""
    rows, parts = view._to_records(np.arange(len(view), dtype=np.int64)), parts_of(view._records)
    own_starts = _starts(parts)[:-1]
    shifts = np.array([starts[id(part)] for part in parts]) - own_starts
    return rows + shifts[own_starts.searchsorted(rows, "right") - 1]
