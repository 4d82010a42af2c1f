"""Each image's label and extra features."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._arguments import StrPath
from ..._native import layouts
from ..._text import quoted
from ..._values import check_exact
from ..classes import Numbering, storable
from ..matching import Ambiguous, Matcher
from ..problems import some_of
from ..sources.images import Images, is_path
from .label_file import LabelFile

PerImage = Iterable[Any] | Mapping[Any, Any] | Callable[[str], Any]
Labels = StrPath | LabelFile | PerImage | None
Extra = Mapping[str, PerImage] | None


def values_for(images: Images, argument: str, source: PerImage) -> Any:
    """A value for each row from a function, a mapping or a sequence; None for a rejected row."""
    if isinstance(source, Mapping):
        return _look_up(images, argument, source)
    if callable(source):
        return [_call(images, row, argument, source) for row in range(len(images))]
    return images.parallel(argument, source)


def _call(images: Images, row: int, argument: str, function: Callable[[str], Any]) -> Any:
    if row in images.rejected:
        return None
    try:
        return function(images.paths[row])
    except Exception as error:
        error.add_note(f"raised by the function for {argument}, given {images.paths[row]!r}")
        raise


def _look_up(images: Images, argument: str, mapping: Mapping[Any, Any]) -> list[Any]:
    """Keys without an image are no problem: one mapping may serve several splits."""
    keys = list(mapping)
    if wrong := [key for key in keys if not is_path(key)]:
        raise TypeError(f"the keys of {argument} must be paths, not {quoted(wrong[0])}")
    names = list(map(os.fsdecode, keys))
    exact = dict(zip(names, keys, strict=True))
    found = {row: exact[path] for row, path in enumerate(images.paths) if path in exact}
    if len(found) < len(images):
        _match_keys(images, argument, exact, found)
    values: list[Any] = [None] * len(images)
    for row, path in enumerate(images.paths):
        try:
            values[row] = mapping[found.get(row, path)]  # A defaultdict has every key.
        except KeyError:
            images.reject_unlisted([row], f"{argument} has no key for this image, such as {path!r}")
    return values


def _match_keys(images: Images, argument: str, keys: dict[str, Any], found: dict[int, Any]) -> None:
    settled = set(found)
    for (name, key), rows in zip(keys.items(), Matcher(images).match(keys), strict=True):
        for row in () if isinstance(rows, Ambiguous) else rows:
            if row not in settled and found.setdefault(row, key) is not key:
                both = f"{os.fsdecode(found[row])!r} and {name!r}"
                images.reject(row, f"{argument} has two keys for this image, {both}")


def set_labels(images: Images, values: Any, numbering: Numbering) -> None:
    """Store integers as they are, and number class names."""
    if isinstance(values, np.ndarray) and values.shape[1:] == (1,):
        values = values[:, 0]
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind == "i":
        _set_integers(images, values.astype(np.int64), numbering)
        return
    labels = (
        values
        if set(map(type, values)) == {str}
        else [
            value if type(value) is str else _label(images, row, value)
            for row, value in enumerate(values)
        ]
    )
    distinct = set(labels) - {None}
    names = sorted(label for label in distinct if isinstance(label, str))
    if not names:
        integers = [-1 if label is None else label for label in labels]
        _set_integers(images, np.array(integers, np.int64), numbering)
        return
    if len(names) < len(distinct):
        number = min(label for label in distinct if isinstance(label, int))
        raise TypeError(
            f"labels mixes names, such as {quoted(names[0])}, with integers, such as {number}"
        )
    ids, classes = numbering.assign(list(map(storable, names)), range(len(names)))
    id_of: dict[object, int] = {None: -1, **dict(zip(names, ids, strict=True))}
    images.table.set_labels(np.fromiter(map(id_of.__getitem__, labels), np.int64), classes)


def _label(images: Images, row: int, value: Any) -> int | str | None:
    if getattr(value, "shape", None) in ((), (1,)):
        value = value.item()
    if value is None or (isinstance(value, float) and np.isnan(value)):
        images.reject(row, f"its label is {value}; give -1 for an image without one")
        return None
    if isinstance(value, str | bytes):
        return os.fsdecode(value)
    if not isinstance(value, int) and not (isinstance(value, float) and value.is_integer()):
        raise TypeError(
            f"the label of {quoted(images.paths[row])} is {some_of([value])}, but a label is an "
            "integer or a class name; give other targets in extra"
        )
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"the label of {quoted(images.paths[row])} does not fit 64 bits")
    return int(value)


def _set_integers(images: Images, labels: NDArray[np.int64], numbering: Numbering) -> None:
    classes = [] if numbering.names_only else numbering.given or []
    if classes and (outside := np.flatnonzero((labels < -1) | (labels >= len(classes)))).size:
        raise ValueError(
            f"the label of {quoted(images.paths[outside[0]])} is {labels[outside[0]]}, but classes "
            f"names only the labels 0 to {len(classes) - 1}"
        )
    images.table.set_labels(labels, classes)


def check_extra_keys(keys: Sequence[Any], layout: str) -> None:
    for position, key in enumerate(keys):
        if not isinstance(key, str):
            raise TypeError(f"the names in extra must be strings, not {quoted(key)}")
        if layouts.reserves_key(layout, key):
            raise ValueError(
                f"extra: the {layout} layout uses {quoted(key)} itself; choose another name"
            )
        if key in keys[:position]:
            raise ValueError(f"extra: the name {quoted(key)} is given twice")


def add_extra(images: Images, key: str, values: Any) -> None:
    """Encode one extra feature."""
    if isinstance(values, np.ndarray) and values.dtype != object:
        if values.dtype == np.float64 and (gaps := np.isnan(values)).any():
            # A data frame turns a column of integers into floats when it has a gap.
            present = values[~gaps]
            if (present == np.trunc(present)).all() and (abs(present) < 2**63).all():
                check_exact(key, present.astype(np.int64))
        images.table.add_extra(key, values)
        return
    for row, value in enumerate(values):
        if value is None:
            images.reject(row, f"its value for extra[{key!r}] is None")
    values = [() if row in images.rejected else value for row, value in enumerate(values)]
    images.table.add_extra(key, values)
