"""Making a batch of the samples that the caller's functions return."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from .._errors import MismatchError
from .._indices import Indices
from ..features import Sequence
from .selection import Selection
from .stacking import PLAIN, Stacking

#: For each place in a sample that holds a list of arrays, whether those are batched place by place.
ListForms = dict[tuple[Any, ...], bool]


class Collator:
    """Is made before any function changes the samples, to note what a batch holds as lists.

    Args:
        views: With `Views`, how many there are. A list of that many arrays is batched view by view.
        remade: The features that transforms have made into something other than what is stored.
        list_forms: Those of the earlier batches of this pass. With None, lists are never stacked.
    """

    def __init__(
        self,
        samples: list[Any],
        selection: Selection,
        views: int = 0,
        remade: Collection[object] = (),
        list_forms: ListForms | None = None,
    ) -> None:
        self._views, self._list_forms = views, list_forms
        self._names: set[str] = set()
        self._values: dict[int, Any] = {}
        declared = selection.declared
        for sample in samples:
            is_dict = isinstance(sample, dict)
            for name, value in (
                sample.items() if is_dict else zip(selection.selected(), sample, strict=True)
            ):
                if name in remade:
                    continue
                is_plain = isinstance(declared.get(name), Sequence) or not _are_views(value, views)
                for item in [value] if is_plain else value:
                    if selection.lists(name, item):
                        self._values[id(item)] = item
                        if selection.is_declared(name, item):
                            self._names.add(name)

    def update(self, other: "Collator") -> None:
        """Takes in what `other` has noted about more samples of the same batch."""
        self._names |= other._names
        self._values |= other._values

    def collate(self, samples: list[Any], records: Indices, stacking: Stacking = PLAIN) -> Any:
        noted = self._names, self._values, self._views, self._list_forms
        return _Stacker(records, *noted, stacking).collate(samples)


@dataclasses.dataclass(frozen=True)
class _Stacker:
    records: Indices
    #: Arrays under these keys stay in lists.
    listed_names: Collection[str]
    #: These values, keyed by `id`, stay in lists too. Holding them keeps their ids valid.
    listed_values: Mapping[int, Any]
    views: int
    list_forms: ListForms | None
    stacking: Stacking

    def collate(self, values: list[Any], path: tuple[Any, ...] = ()) -> Any:
        first = values[0]
        if path and any(value is None for value in values):
            return values
        if isinstance(first, Mapping):
            self._require(values, path, lambda value: isinstance(value, Mapping))
            keys = dict.fromkeys(key for value in values for key in value)
            return {key: self.collate([v.get(key) for v in values], (*path, key)) for key in keys}
        if path and _are_views(first, self.views) and id(first) not in self.listed_values:
            self._require(values, path, lambda value: _are_views(value, self.views))
            return [self.collate(list(view), path) for view in zip(*values, strict=True)]
        if isinstance(first, tuple) or (isinstance(first, list) and not path):
            self._require(
                values, path, lambda it: isinstance(it, tuple | list) and len(it) == len(first)
            )
            columns = enumerate(zip(*values, strict=True))
            items = [self.collate(list(column), (*path, at)) for at, column in columns]
            return getattr(first, "_make", type(first))(items)
        if any(value is None for value in values) or isinstance(first, str | bytes):
            return values
        if isinstance(first, int | float | np.generic):
            return self._numbers(values, path)
        if path and path[-1] in self.listed_names:
            return values
        if any(id(value) in self.listed_values for value in values):
            return values
        if isinstance(first, list) and self._stacks_lists(values, path):
            return self._stack_places(values, path)
        return self._stack(values, path) if hasattr(first, "shape") else values

    def _stack_places(self, values: list[Any], path: tuple[Any, ...]) -> Any:
        if not isinstance(values[0], list):
            return self._stack(values, path)
        return [self._stack_places(list(column), path) for column in zip(*values, strict=True)]

    def _stacks_lists(self, values: list[Any], path: tuple[Any, ...]) -> bool:
        """The first batch decides, so that lists which agree by chance keep their meaning."""
        if self.list_forms is None:
            return False
        are_parallel = _are_parallel(values)
        if self.list_forms.setdefault(path, are_parallel) and not are_parallel:
            raise MismatchError(
                f"{_place(path)} was a list of equally many arrays in earlier batches, but is not "
                f"in that of record {self.records[0]}; pass a collate_fn for lists that vary"
            )
        return self.list_forms[path]

    def _require(
        self, values: list[Any], path: tuple[Any, ...], is_alike: Callable[[Any], bool]
    ) -> None:
        for record, value in zip(self.records, values, strict=True):
            if not is_alike(value):
                raise MismatchError(
                    f"{_place(path)} is {value!r:.60} in record {record} but {values[0]!r:.60} in "
                    f"record {self.records[0]}; the function given to map must return one "
                    "structure for every record, unless you pass a collate_fn"
                )

    def _numbers(self, values: list[Any], path: tuple[Any, ...]) -> Any:
        # numpy would turn numbers beside a string into strings, and huge integers into floats.
        self._require(values, path, lambda it: not (isinstance(it, str | bytes) or np.ndim(it)))
        for record, value in zip(self.records, values, strict=True):
            if isinstance(value, int) and not -(2**63) <= value < 2**63:
                raise MismatchError(f"{_place(path)} of record {record} does not fit in int64")
        return np.array(values)

    def _stack(self, arrays: list[Any], path: tuple[Any, ...]) -> Any:
        shapes = [tuple(np.shape(array)) for array in arrays]
        for record, shape in zip(self.records, shapes, strict=True):
            if shape != shapes[0]:
                raise MismatchError(
                    f"{_place(path)} has shape {shape} in record {record} but {shapes[0]} in "
                    f"record {self.records[0]}, so the batch cannot be stacked; give them one "
                    "size, as fastrec.transforms.Resize((height, width)) does for images, or "
                    "pass a collate_fn"
                )
        return self.stacking.stack(arrays)


def _are_views(value: Any, views: int) -> bool:
    is_as_long = isinstance(value, list) and len(value) == views > 0
    return is_as_long and all(hasattr(item, "shape") for item in value)


def _are_parallel(values: list[Any]) -> bool:
    """Whether all are lists of arrays, with the same shapes in the same places."""
    if not all(type(value) is list and len(value) == len(values[0]) > 0 for value in values):
        return False
    for column in zip(*values, strict=True):
        shapes = {getattr(item, "shape", None) for item in column}
        # A number of numpy's has the shape (), and is no array.
        if not ((len(shapes) == 1 and all(shapes)) or _are_parallel(list(column))):
            return False
    return True


def _place(path: tuple[Any, ...]) -> str:
    return "sample" + "".join(f"[{step!r}]" for step in path)


def map_leaves(
    function: Callable[[Any], Any],
    tree: Any,
    *,
    into_lists: bool,
    is_leaf: Callable[[Any], bool] | None = None,
) -> Any:
    """Applies `function` to each value in nested dicts and tuples, and maybe lists."""
    is_branch = isinstance(tree, dict | tuple) or (into_lists and type(tree) is list)
    if not is_branch or (is_leaf and is_leaf(tree)):
        return function(tree)
    inside = functools.partial(map_leaves, function, into_lists=into_lists, is_leaf=is_leaf)
    if not isinstance(tree, dict):
        return getattr(tree, "_make", type(tree))(list(map(inside, tree)))
    # A subclass may keep its items as attributes too, which `update` would pass by.
    changed = copy.copy(tree)
    for key, value in tree.items():
        changed[key] = inside(value)
    return changed
