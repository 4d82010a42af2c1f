"""A dataset's columns, and finding records by their values."""

import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._errors import MismatchError
from .._indices import Indices
from .._native import batch as _native
from .._text import count_of, quoted
from .base import BaseDataset

#: The integer columns in which -1 stands for no value.
OPTIONAL_INTEGERS = ("label", "source_height", "source_width")


class _Column(NamedTuple):
    """One column of a view. Hashed text has two rows: the halves of each hash."""

    values: NDArray[Any]
    #: The positions that have no value, and no default either.
    missing: Indices


def columns(ds: BaseDataset, names: Sequence[str]) -> dict[str, NDArray[Any]]:
    if names:
        found = _read(ds, names)
    else:
        found = _read(ds, _native.indexed_columns(ds._source._set), skip_unusable=True)
    table = {}
    for name, (values, missing) in found.items():
        if values.dtype == object:
            values[missing] = None
        if values.dtype != np.int64 or not len(missing):
            table[name] = values
        elif names:
            raise MismatchError(
                f"{name!r} is missing in {count_of(len(missing), 'record')}, first at index "
                f"{missing[0]}, and an integer column has no value for that; open the dataset with "
                f'features={{{name!r}: fastrec.features.Fixed("int64", default=-1)}}, or leave '
                f"out the records of ds.find(**{{{name!r}: None}})"
            )
    return table


def values_of(ds: BaseDataset, name: str) -> Any:
    """Any feature of every record, from its column if it has a complete one."""
    if ds._selection.features is None and name not in ds._selection.declared:
        column = _read(ds, [name], skip_unusable=True).get(name)
        if column is not None and not len(column.missing):
            return column.values
    return ds.column(name)


def _read(
    ds: BaseDataset, names: Sequence[str], *, skip_unusable: bool = False, hash_text: bool = False
) -> dict[str, _Column]:
    for name in names:
        if not isinstance(name, str):
            raise TypeError(
                f'a name must be text, as in columns("path", "label"), not {quoted(name)}'
            )
    if "index" in names and ds._functions.has_index:
        others = [name for name in names if name != "index"]
        found = _read(ds, others, skip_unusable=skip_unusable, hash_text=hash_text)
        found["index"] = _Column(ds.column("index"), np.empty(0, np.int64))
        return {name: found[name] for name in names if name in found}
    declared = ds._selection.declared
    keys = {name: getattr(declared.get(name), "key", None) or name for name in names}
    stored = _native.read_columns(
        ds._source._set,
        list(dict.fromkeys(keys.values())),
        text_rows=ds._subset,
        hash_text=hash_text,
        skip_refused=skip_unusable,
    )
    by_key = {key: (values, missing) for key, values, missing in stored}
    found = {}
    for name, key in keys.items():
        if key not in by_key:
            continue
        values, missing = by_key[key]
        if values is not None and list(keys.values()).count(key) > 1:
            values = values.copy()
        default = getattr(declared.get(name), "default", None)
        column = _of_view(ds, name, values, missing, default, hash_text)
        if column is not None:
            found[name] = column
        elif not skip_unusable:
            raise ds._unknown(name, ds._names_in_first())
    return found


def _of_view(
    ds: BaseDataset, name: str, values: Any, missing: Indices, default: Any, hash_text: bool
) -> _Column | None:
    """None if no record has the feature, and nothing says what stands in for it."""
    default = None if default is None else np.asarray(default, dtype=object).ravel()[0]
    if ds._subset is not None and len(missing):
        missing = np.flatnonzero(np.isin(ds._subset, missing, kind="table"))
    if values is None:
        if default is None and name not in OPTIONAL_INTEGERS and len(ds._source):
            return None
        values = _blank(len(ds), "" if name == "path" else default, hash_text)
        missing = np.arange(len(ds))
    elif values.dtype != object:
        values = values.reshape(2, -1) if values.dtype == np.uint64 else values
        values = values if ds._subset is None else values[..., ds._subset]
    if default is None and name in OPTIONAL_INTEGERS and values.dtype == np.int64:
        default = -1
    if default is None:
        return _Column(values, missing)
    if values.dtype == np.uint64:
        values[:, missing] = np.array(_hash(name, default))[:, None]
    else:
        values[missing] = default.decode() if isinstance(default, bytes) else default
    return _Column(values, missing[:0])


def _blank(length: int, like: Any, hash_text: bool) -> NDArray[Any]:
    if isinstance(like, str | bytes):
        return np.zeros((2, length), np.uint64) if hash_text else np.empty(length, object)
    return np.zeros(length, np.float32 if isinstance(like, float) else np.int64)


def _hash(name: str, text: Any) -> tuple[np.uint64, np.uint64]:
    text = os.fspath(text).replace(os.sep, "/") if isinstance(text, os.PathLike) else text
    if isinstance(text, str):
        text = text.encode("utf-8", "surrogateescape")
    if not isinstance(text, bytes):
        raise TypeError(
            f"{quoted(name)} holds text, so find takes one string for it, not {quoted(text)}"
        )
    first, second = _native.hash_of_text(text)
    return np.uint64(first), np.uint64(second)


class _NumberSearch:
    def __init__(self, name: str, column: _Column) -> None:
        self._name, self._values, self.missing = name, column.values, column.missing

    def find(self, value: Any) -> Indices:
        value = value.item() if getattr(value, "ndim", None) == 0 else value
        if not isinstance(value, numbers.Real):
            advice = "; find a class by name with class_name=" if self._name == "label" else ""
            raise TypeError(
                f"{quoted(self._name)} holds numbers, so find takes one number for it, not "
                f"{quoted(value)}{advice}"
            )
        if self._values.dtype == np.int64:
            # As floats, large integers that differ would be equal.
            return np.flatnonzero(self._values == (int(value) if value % 1 == 0 else value))  # type: ignore[call-overload]
        wanted = np.float32(float(value))
        return np.flatnonzero(
            np.isnan(self._values) if np.isnan(wanted) else self._values == wanted
        )


class _TextSearch:
    """Keeps a sorted 128-bit hash of each text, so that its memory does not depend on the texts."""

    def __init__(self, name: str, column: _Column) -> None:
        self._name, self.missing = name, column.missing
        self._first, self._second = column.values
        self._order = np.argsort(self._first)
        self._first.sort()

    def find(self, value: Any) -> Indices:
        first, second = _hash(self._name, value)
        start, stop = self._first.searchsorted(first), self._first.searchsorted(first, "right")
        candidates = self._order[start:stop]
        return np.sort(candidates[self._second[candidates] == second])


class Finder:
    """Answers `find` for one view, and keeps each column that it was asked about."""

    def __init__(self) -> None:
        self._searches: dict[str, _NumberSearch | _TextSearch] = {}

    def find(self, ds: BaseDataset, values: Mapping[str, Any]) -> Indices:
        if not values:
            raise TypeError('find takes at least one value, as in find(path="cat/007.jpg")')
        if new := [name for name in values if name not in self._searches]:
            for name, column in _read(ds, new, hash_text=True).items():
                kind = _TextSearch if column.values.ndim == 2 else _NumberSearch
                self._searches[name] = kind(name, column)
        found, *others = (self._find_one(name, value) for name, value in values.items())
        for other in others:
            found = np.intersect1d(found, other, assume_unique=True)
        return found.astype(np.int64)

    def _find_one(self, name: str, value: Any) -> Indices:
        search = self._searches[name]
        if value is None:
            return search.find(-1) if name in OPTIONAL_INTEGERS else search.missing
        found = search.find(value)
        return found[~np.isin(found, search.missing)] if len(search.missing) else found
