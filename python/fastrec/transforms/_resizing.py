"""Transforms that resample an image to another size."""

from typing import Any

from .._arguments import integer
from . import _checks as check
from ._base import Transform
from ._checks import LONGEST_SIDE, Ints


class _Resampling(Transform):
    def __init__(self, interpolation: Any, antialias: bool | None, exact: bool) -> None:
        self.interpolation = check.resize_filter(interpolation)
        self.antialias = antialias is None or bool(antialias)
        self.exact = bool(exact)


class Resize(_Resampling):
    """Resize to `size`: (height, width), or one int for the shorter side, keeping the aspect.

    Args:
        interpolation: "nearest", "bilinear", "bicubic", "lanczos" or "area"; torchvision's and
            Pillow's constants serve too.
        max_size: With one int, the most that the longer side may be.
        exact: Decode every pixel of a JPEG, rather than decoding it at a reduced scale.
    """

    def __init__(
        self,
        size: Ints | None,
        interpolation: Any = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
        *,
        exact: bool = False,
    ) -> None:
        has_no_size = size is None and max_size is not None
        self.size = () if has_no_size else check.ints("size", size, (1, 2), 1)
        super().__init__(interpolation, antialias, exact)
        if max_size is not None and len(self.size) == 2:
            raise ValueError("max_size needs size to be one int, the length of the shorter side")
        least = max(self.size, default=0) + 1
        self.max_size = None if max_size is None else integer("max_size", max_size, least, 2**31)


class RandomResizedCrop(_Resampling):
    """Cut out a random area and resize it to `size`: (height, width) or one int.

    Args:
        scale: The least and the greatest area, as fractions of the image's.
        ratio: The least and the greatest width over height.
        interpolation: As for `Resize`.
        antialias: As for `Resize`.
        exact: As for `Resize`.
    """

    def __init__(
        self,
        size: Ints,
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
        interpolation: Any = "bilinear",
        antialias: bool | None = True,
        *,
        exact: bool = False,
    ) -> None:
        self.size = check.sides("size", size)
        self.scale = check.interval("scale", scale)
        self.ratio = check.positive_interval("ratio", ratio)
        super().__init__(interpolation, antialias, exact)


class ScaleJitter(_Resampling):
    """Resize to fit in `target_size`, times a factor drawn from `scale_range`, keeping the aspect.

    As in torchvision, the first of `target_size` bounds the width and the second the height.
    """

    def __init__(
        self,
        target_size: Ints,
        scale_range: tuple[float, float] = (0.1, 2.0),
        interpolation: Any = "bilinear",
        antialias: bool | None = True,
        *,
        exact: bool = False,
    ) -> None:
        self.target_size = check.sides("target_size", target_size)
        self.scale_range = check.positive_interval("scale_range", scale_range)
        super().__init__(interpolation, antialias, exact)


class RandomShortestSize(_Resampling):
    """Resize the shorter side to one of `min_size`, or less if the longer would pass `max_size`."""

    def __init__(
        self,
        min_size: Ints,
        max_size: int | None = None,
        interpolation: Any = "bilinear",
        antialias: bool | None = True,
        *,
        exact: bool = False,
    ) -> None:
        sizes = check.items(min_size)
        if not sizes:
            raise ValueError("min_size must have at least one value")
        self.min_size = tuple(integer("min_size", size, 1, LONGEST_SIDE) for size in sizes)
        self.max_size = None if max_size is None else integer("max_size", max_size, 1, 2**31)
        super().__init__(interpolation, antialias, exact)


class RandomResize(_Resampling):
    """Resize the shorter side to a length from `min_size` up to, but not including, `max_size`."""

    def __init__(
        self,
        min_size: int,
        max_size: int,
        interpolation: Any = "bilinear",
        antialias: bool | None = True,
        *,
        exact: bool = False,
    ) -> None:
        self.min_size = integer("min_size", min_size, 1, LONGEST_SIDE)
        self.max_size = integer("max_size", max_size, self.min_size + 1, LONGEST_SIDE)
        super().__init__(interpolation, antialias, exact)
