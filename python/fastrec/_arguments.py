"""Checks that several public functions make of their arguments."""

import numbers
import operator
import os
import re
from collections.abc import Iterable, Mapping
from types import NoneType
from typing import Any, Literal, TypeVar, get_args, get_origin

from ._text import quoted
from ._warnings import warn

StrPath = str | os.PathLike[str]
Compression = Literal["gzip", "zlib"]
IfExists = Literal["error", "overwrite", "append"]
OnError = Literal["raise", "skip"]

_Choice = TypeVar("_Choice")
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", re.IGNORECASE)


def choices_in(kind: object) -> tuple[str | None, ...]:
    """The values of a `Literal` type or an optional one. Any other type has none."""
    parts = get_args(kind)
    if parts[1:] == (NoneType,) and get_origin(parts[0]) is Literal:
        return None, *get_args(parts[0])
    return parts if get_origin(kind) is Literal else ()


def one_of(name: str, value: _Choice, choices: Any) -> _Choice:
    """`value`, if it is among `choices`: a collection, or a `Literal` type."""
    choices = choices_in(choices) or choices
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, choices))}, not {quoted(value)}"
        )
    return value


def integer(name: str, value: Any, low: int | None = None, high: int | None = None) -> int:
    """`value` as an int from `low` to `high`, both included."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {quoted(value)}")
    number = operator.index(value)
    if low is not None and number < low:
        raise ValueError(f"{name} must be at least {low}, not {quoted(number)}")
    if high is not None and number > high:
        raise ValueError(f"{name} must be at most {high}, not {quoted(number)}")
    return number


def integers(name: str, value: Any, count: int, form: str, low: int, high: int) -> tuple[int, ...]:
    """`count` integers, from as many or from one. `form` spells them out for the message."""
    expected = f"{name} must be one integer or {form}"
    if isinstance(value, str | bytes | Mapping | set):
        raise TypeError(f"{expected}, not {quoted(value)}")
    several = isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0
    values = list(value) if several else [value] * count
    if len(values) != count:
        raise ValueError(f"{expected}, not {quoted(value)}")
    return tuple(integer(name, one, low, high) for one in values)


def flag(name: str, value: Any) -> bool:
    """`value` as a bool. None, 0 and 1 serve too, but text such as "no" is not taken for True."""
    given = value.item() if getattr(value, "ndim", None) == 0 else value
    if given is not None and not isinstance(given, numbers.Real):
        raise TypeError(f"{name} must be True or False, not {quoted(value)}")
    if given not in (None, 0, 1):
        warn(f"{name} is True or False, so {given!r} is taken for True")
    return bool(given)


def seed_value(seed: Any) -> int:
    """Any integer, as the 64 bits that the generator takes."""
    return integer("seed", seed) % 2**64


def byte_size(name: str, value: int | str) -> int:
    """A positive number of bytes, from an int or from text such as "256MB" or "1.5GiB"."""
    if isinstance(value, str):
        match = _SIZE.fullmatch(value.strip())
        if not match:
            raise ValueError(
                f"{name} must be a size such as '256MB' or '1GiB', not {quoted(value)}"
            )
        number, prefix, binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        value = int(float(number) * (1024 if binary else 1000) ** power)
    return integer(name, value, 1, 2**63 - 1)


def compression_for(dst: str, compression: str | None) -> str | None:
    """The compression to write with: a name ending in `.gz` implies gzip."""
    one_of("compression", compression, Compression | None)
    if not dst.lower().endswith(".gz"):
        return compression
    if compression == "zlib":
        raise ValueError(f"{quoted(dst)} ends in .gz, which means gzip, but compression is 'zlib'")
    return "gzip"
