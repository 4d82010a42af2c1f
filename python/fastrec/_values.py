"""Any value as one of the three lists that an Example can hold."""

import itertools
import numbers
import operator
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native.example import check_record_len
from ._text import quoted

FeatureValue = NDArray[np.int64] | NDArray[np.float32] | list[bytes]

_INT64 = np.iinfo(np.int64)
_STRINGS = (bytes, bytearray, memoryview, str, os.PathLike)
_MAX_DEPTH = 32
_KINDS = {**dict.fromkeys("biu", "integer"), "f": "float", **dict.fromkeys("SUT", "string")}


def flatten(key: str, value: object) -> FeatureValue:
    """The values of a scalar, an array or an evenly nested sequence, in row-major order."""
    if is_tensor(value):
        array = to_array(key, value)
        if array.dtype.kind in "biuf":
            # A float is stored in four bytes, and an integer in at least one.
            check_record_len(array.size * (4 if array.dtype.kind == "f" else 1))
            return to_numbers(key, array).ravel()
        if array.dtype.kind in "SUT":
            return [_to_bytes(key, item) for item in array.ravel().tolist()]
    leaves: list[Any] = []
    _collect(key, value, leaves, 0)
    if all(isinstance(leaf, _STRINGS) for leaf in leaves):
        return [_to_bytes(key, leaf) for leaf in leaves]
    for leaf in leaves:
        if isinstance(leaf, _STRINGS):
            raise TypeError(f"feature {quoted(key)} mixes strings with other values")
        if not isinstance(leaf, numbers.Real):
            raise _cannot_hold(key, "None" if leaf is None else f"a {type(leaf).__name__}")
        if isinstance(leaf, int) and not _INT64.min <= leaf <= _INT64.max:
            raise _out_of_range(key, leaf, "int64")
    integral = all(isinstance(leaf, int) for leaf in leaves)
    if not integral:
        check_exact(key, np.array([leaf for leaf in leaves if isinstance(leaf, int)], np.int64))
    return to_numbers(key, np.array(leaves, np.int64 if integral else np.float64))


def of_one_kind(key: str, rows: list[Any]) -> list[Any]:
    """The rows of a column, since a reader declares one type for a feature in all records.

    Integers beside floats become floats, as they do within one value.
    """
    kinds = _kinds_in(key, rows)
    if "string" in kinds and len(kinds) > 1:
        raise TypeError(
            f"feature {quoted(key)} mixes strings with numbers, such as NaN for no value"
        )
    if len(kinds) < 2:
        return rows
    flat = [np.asarray(flatten(key, row)) for row in rows]
    if integers := [row for row in flat if row.dtype == np.int64]:
        check_exact(key, np.concatenate(integers))
    return [row.astype(np.float32, copy=False) for row in flat]


def check_exact(key: str, integers: NDArray[Any]) -> None:
    """Refuse integers that float32 would change."""
    large = integers[(integers > 2**24) | (integers < -(2**24))].tolist()
    if changed := next((number for number in large if int(np.float32(number)) != number), None):
        raise ValueError(
            f"feature {quoted(key)} has floats, so it is stored as float32, which would change "
            f"{changed}; make all its values integers, or all floats"
        )


def _kinds_in(key: str, values: list[Any], depth: int = 0) -> set[str]:
    """Goes by type, so that no Python loop runs for each value. `flatten` refuses the rest."""
    kinds, types = set(), set(map(type, values))
    for kind in types:
        if issubclass(kind, _STRINGS):
            kinds.add("string")
        elif issubclass(kind, numbers.Real | np.bool_):
            kinds.add("integer" if issubclass(kind, numbers.Integral | np.bool_) else "float")
        elif depth < _MAX_DEPTH and (hasattr(kind, "__array__") or issubclass(kind, Sequence)):
            nests: list[Any] = values
            if len(types) > 1:
                nests = [it for it in values if type(it) is kind]
            if depth:  # Each once, or lists that hold themselves would multiply at every level.
                nests = list(dict(zip(map(id, nests), nests, strict=True)).values())
            if hasattr(kind, "__array__"):
                given = nests if kind is np.ndarray else [to_array(key, it) for it in nests]
                arrays: list[Any] = list(filter(operator.attrgetter("size"), given))
                codes = set(map(operator.attrgetter("dtype.kind"), arrays))
                kinds |= {_KINDS[code] for code in codes if code in _KINDS}
                nests = [it.flat for it in arrays if it.dtype == object] if "O" in codes else []
            kinds |= _kinds_in(key, list(itertools.chain.from_iterable(nests)), depth + 1)
    return kinds


def is_tensor(value: object) -> bool:
    """Whether `value` is a numpy value, or another library's that converts to one."""
    return hasattr(value, "__array__") and not isinstance(value, _STRINGS)


def to_array(key: str, tensor: Any) -> NDArray[Any]:
    if np.ma.is_masked(tensor):
        raise _cannot_hold(key, "masked values")
    # PyTorch refuses to convert a tensor that has a gradient or is on another device.
    array = np.asarray(tensor.detach().cpu() if hasattr(tensor, "detach") else tensor)
    if array.dtype.kind not in "biufSUTO":
        raise _cannot_hold(key, f"{array.dtype} values")
    return array


def to_numbers(key: str, array: NDArray[Any]) -> NDArray[np.int64] | NDArray[np.float32]:
    """A numeric array as contiguous, aligned int64 or float32, refusing what does not fit."""
    if array.dtype.kind != "f":
        if not np.can_cast(array.dtype, np.int64) and int(array.max(initial=0)) > _INT64.max:
            raise _out_of_range(key, array.max(), "int64")
        return np.require(array, np.int64, ("C", "A"))
    with np.errstate(over="ignore"):
        floats = np.require(array, np.float32, ("C", "A"))
    if array.dtype.itemsize > 4 and (overflowed := np.isinf(floats) & np.isfinite(array)).any():
        raise _out_of_range(key, array[overflowed][0], "float32")
    return floats


def _collect(key: str, value: object, leaves: list[Any], depth: int) -> tuple[int, ...]:
    """Append the leaves of a nest, and return its shape."""
    if is_tensor(value):
        value = to_array(key, value).tolist()
    if isinstance(value, _STRINGS) or not isinstance(value, Sequence):
        leaves.append(value)
        return ()
    if depth == _MAX_DEPTH:
        raise ValueError(f"feature {quoted(key)} is nested more than {_MAX_DEPTH} deep")
    shapes = {_collect(key, item, leaves, depth + 1) for item in value}
    if len(shapes) > 1:
        raise ValueError(
            f"feature {quoted(key)} is ragged, and an Example holds only flat lists; store its "
            "values and its row lengths as two features, or use encode_sequence_example"
        )
    return (len(value), *next(iter(shapes), ()))


def _to_bytes(key: str, string: Any) -> bytes:
    if isinstance(string, os.PathLike):
        return os.fsencode(string)
    if not isinstance(string, _STRINGS):
        raise _cannot_hold(key, "a missing string")
    if isinstance(string, bytearray | memoryview):
        check_record_len(memoryview(string).nbytes)
    try:
        return string.encode() if isinstance(string, str) else bytes(string)  # type: ignore[arg-type]
    except UnicodeEncodeError:
        raise ValueError(
            f"feature {quoted(key)}: {string!a} is not valid text; pass bytes"
        ) from None


def _cannot_hold(key: str, what: str) -> TypeError:
    return TypeError(f"feature {key!r}: an Example holds integers, floats and strings, not {what}")


def _out_of_range(key: str, value: Any, dtype: str) -> ValueError:
    # Python refuses to print an integer of thousands of digits.
    shown = "an integer" if isinstance(value, int) and value.bit_length() > 256 else value
    return ValueError(f"feature {key!r}: {shown} does not fit in {dtype}")
