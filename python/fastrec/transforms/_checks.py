"""Checks that bring the transforms' arguments to one plain form."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from .._arguments import integer, one_of
from .._text import quoted

Ints = int | Iterable[int]
Floats = float | Iterable[float]
Fill = Floats | Mapping[Any, Floats | None] | None

LONGEST_SIDE = 2**24
_FILTERS = ("nearest", "bilinear", "bicubic", "lanczos", "area")
# torchvision's InterpolationMode values and Pillow's Resampling numbers.
_FILTER_ALIASES = {"nearest-exact": "nearest", "box": "area"} | dict(
    enumerate(("nearest", "lanczos", "bilinear", "bicubic", "area"))
)


def items(values: Any) -> list[Any]:
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(values) if isinstance(values, Iterable) else [values]


def ints(
    name: str, values: Any, lengths: tuple[int, ...], low: int, high: int = LONGEST_SIDE
) -> tuple[int, ...]:
    checked = tuple(integer(name, value, low, high) for value in items(values))
    if len(checked) not in lengths:
        raise ValueError(
            f"{name} must have {' or '.join(map(str, lengths))} values, not {quoted(values)}"
        )
    return checked


def sides(name: str, size: Ints) -> tuple[int, ...]:
    """Two sides, from two or from one."""
    return (ints(name, size, (1, 2), 1) * 2)[:2]


def floats(name: str, values: Any) -> tuple[float, ...]:
    given = items(values)
    if not all(isinstance(value, numbers.Real) for value in given):
        raise TypeError(f"{name} must be made of numbers, not {quoted(values)}")
    if not given or not all(map(math.isfinite, given)):
        raise ValueError(f"{name} must be made of finite numbers, not {quoted(values)}")
    return tuple(map(float, given))


def number(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    (checked,) = floats(name, [value])
    if not low <= checked <= high:
        raise ValueError(f"{name} must be {_limits(low, high)}, not {quoted(value)}")
    return checked


def positive(name: str, value: Any) -> float:
    checked = number(name, value, -math.inf)
    if checked <= 0:
        raise ValueError(f"{name} must be above 0, not {quoted(value)}")
    return checked


def probability(p: Any) -> float:
    return number("p", p, 0, 1)


def interval(name: str, values: Any, low: float = 0, high: float = math.inf) -> tuple[float, ...]:
    bounds = floats(name, values)
    if len(bounds) != 2 or not low <= bounds[0] <= bounds[1] <= high:
        limits = "" if low == -math.inf else f", both {_limits(low, high)}"
        raise ValueError(f"{name} must be (least, greatest){limits}, not {quoted(values)}")
    return bounds


def positive_interval(name: str, values: Any) -> tuple[float, ...]:
    bounds = interval(name, values)
    if bounds[0] == 0:
        raise ValueError(f"{name} must be above 0, not {quoted(values)}")
    return bounds


def _limits(low: float, high: float) -> str:
    return f"at least {low}" if high == math.inf else f"from {low} to {high}"


def resize_filter(interpolation: Any, choices: tuple[str, ...] = _FILTERS) -> str:
    name = getattr(interpolation, "value", interpolation)
    return one_of("interpolation", _FILTER_ALIASES.get(name, name), choices)


def warp_filter(interpolation: Any) -> str:
    return resize_filter(interpolation, _FILTERS[:3])


def padding_mode(mode: str) -> str:
    return one_of("padding_mode", mode, ("constant", "edge", "reflect", "symmetric"))


def _split_fill(fill: Fill) -> tuple[Any, Any]:
    """The image's part of a `fill` and the mask's, each None if it is not given.

    A dict's keys are "image", "mask" and "others", or torchvision's types. Of several types of
    image, Pillow's counts.
    """
    if not isinstance(fill, Mapping):
        return fill, None
    named = {}
    for key in sorted(fill, key=lambda it: getattr(it, "__module__", "").startswith("PIL")):
        name = key.__name__.lower() if isinstance(key, type) else key
        if name not in ("image", "tensor", "mask", "others") and not isinstance(key, type):
            raise ValueError(f"fill's keys must be 'image', 'mask' or 'others', not {quoted(key)}")
        named["image" if name == "tensor" else name] = fill[key]
    others = named.get("others")
    # "others" alone is how torchvision writes a plain number, which says nothing of masks.
    return named.get("image", others), named.get("mask", others if "image" in named else None)


def fill_value(fill: Fill) -> Any:
    """Three levels; or, if `fill` names masks, a dict of those and the mask's value."""
    image, mask = _split_fill(fill)
    levels = (_whole_numbers(0 if image is None else image, (1, 3), 255) * 3)[:3]
    if mask is None:
        return levels
    return {"image": levels, "mask": _whole_numbers(mask, (1,), 2**16 - 1)[0]}


def fill_spec(fill: Any) -> dict[str, Any]:
    """Where `fill` gives masks no value, `has_mask` is false and the dataset decides it later."""
    image, mask = (fill["image"], fill["mask"]) if isinstance(fill, dict) else (fill, None)
    return {"image": image, "mask": mask or 0, "has_mask": mask is not None}


def _whole_numbers(values: Any, lengths: tuple[int, ...], high: int) -> tuple[int, ...]:
    whole = [int(it) if isinstance(it, float) and it.is_integer() else it for it in items(values)]
    return ints("fill", whole, lengths, 0, high)
