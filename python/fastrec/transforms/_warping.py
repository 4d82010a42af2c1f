"""Flips, rotations and other affine maps."""

import math
import numbers
from typing import Any

from .._arguments import flag
from .._text import quoted
from . import _checks as check
from ._base import Chance, Transform
from ._checks import Fill, Floats


class RandomHorizontalFlip(Chance):
    """Mirror left and right, with probability `p`."""


class RandomVerticalFlip(Chance):
    """Mirror top and bottom, with probability `p`."""


class RandomRotation(Transform):
    """Turn anticlockwise by `degrees`: (least, greatest), or one number for both ways.

    Args:
        interpolation: "nearest", "bilinear" or "bicubic".
        expand: Enlarge the image to hold its corners.
        center: (x, y) in pixels; by default the middle.
        fill: For the corners, as for `Pad`.
    """

    def __init__(
        self,
        degrees: Floats,
        interpolation: Any = "nearest",
        expand: bool = False,
        center: Floats | None = None,
        fill: Fill = 0,
    ) -> None:
        self.degrees = _angles("degrees", degrees)
        self.interpolation = check.warp_filter(interpolation)
        self.expand = flag("expand", expand)
        self.center = _point(center)
        self.fill = check.fill_value(fill)


class RandomAffine(Transform):
    """Turn clockwise, shift, scale and shear at random, keeping the size.

    Args:
        degrees: (least, greatest), or one number for both ways.
        translate: The greatest shift across and down, as fractions of the width and the height.
        scale: The least and the greatest factor.
        shear: In degrees: as `degrees` for a shear along x, or (x least, x greatest, y least,
            y greatest).
        interpolation: As for `RandomRotation`.
        fill: As for `RandomRotation`.
        center: As for `RandomRotation`.
    """

    def __init__(
        self,
        degrees: Floats,
        translate: Floats | None = None,
        scale: Floats | None = None,
        shear: Floats | None = None,
        interpolation: Any = "nearest",
        fill: Fill = 0,
        center: Floats | None = None,
    ) -> None:
        self.degrees = _angles("degrees", degrees)
        shifts = _two("translate", (0, 0) if translate is None else translate)
        self.translate = tuple(check.number("translate", shift, 0, 1) for shift in shifts)
        self.scale = check.positive_interval("scale", (1, 1) if scale is None else scale)
        self.shear = _shears(0 if shear is None else shear)
        self.interpolation = check.warp_filter(interpolation)
        self.fill = check.fill_value(fill)
        self.center = _point(center)


def _angles(name: str, given: Any) -> tuple[float, ...]:
    if isinstance(given, numbers.Real):
        most = check.number(name, given)
        return (0.0 - most, most)
    return check.interval(name, given, -math.inf)


def _shears(given: Any) -> tuple[float, ...]:
    if isinstance(given, numbers.Real):
        return (*_angles("shear", given), 0.0, 0.0)
    angles = check.floats("shear", given)
    if len(angles) not in (2, 4):
        raise ValueError(f"shear must be one number, or have 2 or 4 values, not {quoted(given)}")
    return _angles("shear", angles[:2]) + _angles("shear", angles[2:] or 0)


def _two(name: str, given: Any) -> tuple[float, ...]:
    values = check.floats(name, given)
    if len(values) != 2:
        raise ValueError(f"{name} must be (x, y), not {quoted(given)}")
    return values


def _point(center: Any) -> tuple[float, ...] | None:
    return None if center is None else _two("center", center)
