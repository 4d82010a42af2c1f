"""Samples that pass through the caller's functions, and making a batch of what comes out."""

import dataclasses
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from .._errors import MismatchError
from .._indices import Indices
from .selection import Selection


@dataclasses.dataclass(frozen=True)
class Pick:
    """`to_tuple`, after a `map`."""

    names: tuple[str, ...]

    def __call__(self, sample: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(sample[name] for name in self.names)


@dataclasses.dataclass(frozen=True)
class Functions:
    chain: tuple[Callable[[Any], Any], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.chain)

    def then(self, function: Callable[[Any], Any]) -> "Functions":
        return Functions((*self.chain, function))

    def apply(self, sample: Any, record: int) -> Any:
        try:
            for function in self.chain:
                sample = function(sample)
        except StopIteration as error:  # It would end the caller's loop without a word.
            raise RuntimeError(f"the mapped function stopped at record {record}") from error
        except Exception as error:
            error.add_note(f"raised by the function given to map, for record {record}")
            raise
        return sample

    def apply_all(self, samples: list[Any], records: Indices) -> list[Any]:
        return list(map(self.apply, samples, records.tolist())) if self else samples

    def batch(self, samples: list[Any], records: Indices, selection: Selection) -> Any:
        """Maps and collates. What a batch of `selection` holds as a list stays a list."""
        first = samples[0]
        pairs = (
            first.items()
            if isinstance(first, dict)
            else zip(selection.selected(), first, strict=True)
        )
        listed = {name: value for name, value in pairs if not selection.stacks(name)}
        names = [name for name in listed if selection.is_declared(name)]
        collator = _Collator(records, names, list(listed.values()))
        return collator.collate(self.apply_all(samples, records))


@dataclasses.dataclass(frozen=True)
class _Collator:
    records: Indices
    #: Arrays under these keys stay in lists.
    listed_names: Collection[str]
    #: So do these values of the first sample, wherever a function has put them.
    listed_values: Collection[Any]

    def collate(self, values: list[Any], path: tuple[Any, ...] = ()) -> Any:
        first = values[0]
        if isinstance(first, Mapping):
            keys = dict.fromkeys(key for value in values for key in value)
            return {key: self.collate([v.get(key) for v in values], (*path, key)) for key in keys}
        if isinstance(first, tuple) or (isinstance(first, list) and not path):
            columns = enumerate(zip(*values, strict=True))
            items = [self.collate(list(column), (*path, at)) for at, column in columns]
            return getattr(first, "_make", type(first))(items)
        if any(value is None for value in values) or isinstance(first, str | bytes):
            return values
        if isinstance(first, int | float | np.generic):
            return np.array(values)
        if (path and path[-1] in self.listed_names) or any(first is v for v in self.listed_values):
            return values
        return self._stack(values, path) if hasattr(first, "shape") else values

    def _stack(self, arrays: list[Any], path: tuple[Any, ...]) -> Any:
        shapes = [tuple(np.shape(array)) for array in arrays]
        for record, shape in zip(self.records, shapes, strict=True):
            if shape != shapes[0]:
                place = "".join(f"[{step!r}]" for step in path)
                raise MismatchError(
                    f"sample{place} has shape {shape} in record {record} but {shapes[0]} in record "
                    f"{self.records[0]}, so the batch cannot be stacked; give them one size, as "
                    "fastrec.transforms.Resize((height, width)) does for images, or pass a "
                    "collate_fn"
                )
        torch = sys.modules.get("torch")
        return torch.stack(arrays) if torch and torch.is_tensor(arrays[0]) else np.stack(arrays)


def map_leaves(function: Callable[[Any], Any], tree: Any, *, into_lists: bool) -> Any:
    """Applies `function` to each value in nested dicts and tuples, and maybe lists."""
    if isinstance(tree, dict):
        return {
            key: map_leaves(function, value, into_lists=into_lists) for key, value in tree.items()
        }
    if isinstance(tree, tuple) or (into_lists and type(tree) is list):
        items = [map_leaves(function, item, into_lists=into_lists) for item in tree]
        return getattr(tree, "_make", type(tree))(items)
    return function(tree)
