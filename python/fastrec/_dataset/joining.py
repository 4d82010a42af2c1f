"""Several datasets as one."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from .._text import quoted
from .base import BaseDataset
from .cached import without_cached
from .joined_records import JoinedRecords, parts_of
from .listed import ListedFiles, Source
from .masks import binary_masks, has_masks
from .selection import implied_features

_Dataset = TypeVar("_Dataset", bound=BaseDataset)
#: The attributes that `_Unjoined.join` gives.
_JOINED = ("_source", "_subset", "_selection")


@dataclasses.dataclass(frozen=True)
class _Traits:
    """The kinds of datasets in a concatenation, which decide whether it can be made."""

    #: What all must share: their declared features, and the names and container of `to_tuple`.
    features: dict[str, str]
    layout: tuple[Any, ...]
    #: Each distinct pair of `classes` and `box_classes`.
    class_lists: frozenset[tuple[tuple[str, ...], ...]]
    has_classes: bool
    colors: frozenset[str | None]
    #: Those of multi-hot labels. None stands for a dataset without them.
    widths: frozenset[int | None]
    #: What each call of `open_dir` has listed. None stands for record files.
    listings: frozenset[ListedFiles | None]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Unjoined:
    """A concatenation that is checked but not yet made, so adding to it costs little."""

    pieces: "list[BaseDataset | _Unjoined]"
    traits: _Traits
    length: int

    def views(self) -> Iterator[BaseDataset]:
        waiting: list[BaseDataset | _Unjoined] = [self]
        while waiting:
            if isinstance(piece := waiting.pop(), _Unjoined):
                waiting += reversed(piece.pieces)
            else:
                yield piece

    def join(self) -> dict[str, Any]:
        """The attributes that the dataset lacks."""
        views = list(self.views())
        # Views of one dataset share its open files.
        parts: list[Any] = list(
            {id(it): it for view in views for it in parts_of(view._source)}.values()
        )
        starts = dict(zip(map(id, parts), _starts(parts).tolist(), strict=False))
        records = parts[0] if len(parts) == 1 else JoinedRecords(parts)
        is_whole = sum(map(len, views)) == len(records) and all(it._subset is None for it in views)
        subset = None if is_whole else np.concatenate([_rows(view, starts) for view in views])
        fixed_size = records._set.image_shape is not None
        selection = dataclasses.replace(
            views[0]._selection, fixed_size=fixed_size, implied=implied_features(records)
        )
        return {"_source": records, "_subset": subset, "_selection": selection}


def concat(datasets: Iterable[_Dataset]) -> _Dataset:
    """One view of several datasets or views, with the records of each in turn.

    Class lists are joined by name, in the order in which the names first appear, and labels and
    box labels are renumbered to match. No file is changed or copied.

    Raises:
        ValueError: The datasets differ in how they are read or in their order of channels, only
            some name their classes, or classes would be renumbered beside masks of class ids.

    Example:
        ```python
        both = fastrec.concat([fastrec.Dataset("pets/"), fastrec.Dataset("farm/")])
        ```
    """
    views = _checked(datasets)
    pieces: list[BaseDataset | _Unjoined] = [view._unjoined or view for view in views]
    traits = [it.traits if isinstance(it, _Unjoined) else _traits_of(it) for it in pieces]
    unjoined = _Unjoined(pieces, _merged(traits), sum(map(len, views)))
    joined = object.__new__(type(views[0]))
    # A program's subclass may have attributes of its own.
    own = without_cached(views[0]).items()
    vars(joined).update({name: it for name, it in own if name not in _JOINED}, _unjoined=unjoined)
    joined._index_values = None
    for number, (view, kinds) in enumerate(zip(views, traits, strict=True)):
        if unjoined.traits.has_classes and not kinds.has_classes and (view.labels != -1).any():
            raise ValueError(
                f"datasets[{number}] has labels but no class names, so they cannot be matched with "
                "those of the others; name them with save(dst, classes=[...])"
            )
        # The first dataset keeps its ids, and so do all where the lists are equal.
        if number and len(unjoined.traits.class_lists) > 1 and has_masks(view):
            _check_mask_ids(number, view, joined)
    return joined


def _checked(datasets: Iterable[_Dataset]) -> list[_Dataset]:
    if isinstance(datasets, BaseDataset | str) or not isinstance(datasets, Iterable):
        raise TypeError(f"concat takes a list of datasets, not {quoted(datasets)}")
    views = list(datasets)
    if not views:
        raise ValueError("concat needs at least one dataset")
    for number, view in enumerate(views):
        if not isinstance(view, BaseDataset):
            raise TypeError(f"datasets[{number}] is {quoted(view)}; open it with fastrec.Dataset")
        if view._functions.has_index:
            raise ValueError(f"datasets[{number}] has an index; call with_index after concat")
        if view._functions != views[0]._functions:
            raise _read_otherwise(number, "map")
        for name in ("_transform", "_target_transform", "_exact", "_first_steps", "_gives_pillow"):
            if getattr(view, name) != getattr(views[0], name):
                raise _read_otherwise(number, "transforms")
    return views


def _read_otherwise(number: int, what: str) -> ValueError:
    return ValueError(
        f"datasets[{number}] differs from datasets[0] in its {what}, but one view reads all its "
        "records alike; give them the same, or apply it to the result of concat"
    )


def _traits_of(view: BaseDataset) -> _Traits:
    selection, own = view._selection, implied_features(view._source)
    declared = selection.features or {
        name: it for name, it in selection.implied.items() if name not in own
    }
    return _Traits(
        features={name: repr(feature) for name, feature in declared.items()}
        | dict.fromkeys(selection.pictures, "picture"),
        layout=(selection.names, selection.container, view._detection),
        class_lists=frozenset([(tuple(view.classes), tuple(view._source._set.box_classes))]),
        has_classes=bool(view.classes),
        colors=frozenset(part._stored_options.get("color") for part in parts_of(view._source)),
        widths=frozenset([view._source._stored_options.get("multi_label")]),
        listings=frozenset([view._source if isinstance(view._source, ListedFiles) else None]),
    )


def _merged(traits: list[_Traits]) -> _Traits:
    for number, own in enumerate(traits):
        if (own.features, own.layout) != (traits[0].features, traits[0].layout):
            raise _read_otherwise(
                number, "to_tuple" if own.features == traits[0].features else "features"
            )
    merged = dataclasses.replace(
        traits[0],
        class_lists=frozenset().union(*(it.class_lists for it in traits)),
        has_classes=any(it.has_classes for it in traits),
        colors=frozenset().union(*(it.colors for it in traits)),
        widths=frozenset().union(*(it.widths for it in traits)),
        listings=frozenset().union(*(it.listings for it in traits)),
    )
    if len(merged.listings) > 1:
        raise ValueError(
            "concat joins record files, or views of one dataset from open_dir; give open_dir all "
            "the paths in one list, or convert each dataset with write_dir"
        )
    if merged.colors >= {"bgr", "rgb"}:
        raise ValueError(
            'some of these datasets have color="bgr" and others "rgb", so their channels differ '
            "in order; write them with one color"
        )
    if len(merged.widths) > 1 and (None in merged.widths or not merged.has_classes):
        raise ValueError(
            "the datasets' multi-hot labels do not match; write all of them with "
            "multi_label=True and with class names"
        )
    return merged


def _check_mask_ids(number: int, view: BaseDataset, joined: BaseDataset) -> None:
    """Nothing records which list the ids in a mask point into, so they cannot be renumbered."""
    for name in ("classes", "box_classes"):
        own, new = getattr(view, name), getattr(joined, name)
        if own != new[: len(own)] and not all(binary_masks(view).values()):
            raise ValueError(
                f"concat would renumber the {name} of datasets[{number}], but not the ids in its "
                f"masks; write all the datasets with the same {name}=, or leave the masks out "
                "with to_tuple"
            )


def _starts(parts: Sequence[Source]) -> Any:
    return np.cumsum([0, *map(len, parts)], dtype=np.int64)


def _rows(view: BaseDataset, starts: dict[int, int]) -> Any:
    """The view's records, numbered as in the concatenation whose parts begin at `starts`."""
    rows, parts = view._to_records(np.arange(len(view), dtype=np.int64)), parts_of(view._source)
    own_starts = _starts(parts)[:-1]
    shifts = np.array([starts[id(part)] for part in parts]) - own_starts
    return rows + shifts[own_starts.searchsorted(rows, "right") - 1]
