"""Transforms that cut an image out or add a border to it."""

from collections.abc import Iterable
from typing import Any

from .._arguments import integer
from . import _checks as check
from ._base import Transform
from ._checks import LONGEST_SIDE, Fill, Ints
from ._steps import Spec


class CenterCrop(Transform):
    """Cut out the middle `size`: (height, width) or one int. A smaller image is padded with 0."""

    #: The adapter for torchvision sets this to 0 for masks, and to the levels that come closest to
    #: 0 at this place of the recipe.
    _fill: Any = (0, 0, 0)

    def __init__(self, size: Ints) -> None:
        self.size = check.sides("size", size)

    def _spec(self) -> Spec:
        return {**super()._spec(), "fill": check.fill_spec(self._fill)}


class RandomCrop(Transform):
    """Cut out `size`, (height, width) or one int, at a random place.

    Args:
        padding: As for `Pad`, which is done first.
        fill: As for `Pad`, which is done first.
        padding_mode: As for `Pad`, which is done first.
        pad_if_needed: Pad an image that is smaller than `size`, rather than fail.
    """

    def __init__(
        self,
        size: Ints,
        padding: Ints | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = check.sides("size", size)
        self.padding = _margins(0 if padding is None else padding, 0)
        self.pad_if_needed = bool(pad_if_needed)
        self.fill = check.fill_value(fill)
        self.padding_mode = check.padding_mode(padding_mode)


class Pad(Transform):
    """Add a border.

    Args:
        padding: One int, (left and right, top and bottom) or (left, top, right, bottom). A negative
            one crops.
        fill: The level, or the three levels, of constant padding. A mask's is 255, or 0 where
            all masks hold only 0 and 255, unless this is a dict such as `{"image": 0, "mask": 7}`.
        padding_mode: "constant", "edge", "reflect" or "symmetric".
    """

    def __init__(self, padding: Ints, fill: Fill = 0, padding_mode: str = "constant") -> None:
        self.padding = _margins(padding, -LONGEST_SIDE)
        self.fill = check.fill_value(fill)
        self.padding_mode = check.padding_mode(padding_mode)


class RandomZoomOut(Transform):
    """With probability `p`, put the image somewhere on a canvas `side_range` times as large.

    `fill` is as for `Pad`.
    """

    def __init__(
        self, fill: Fill = 0, side_range: tuple[float, float] = (1.0, 4.0), p: float = 0.5
    ) -> None:
        self.fill = check.fill_value(fill)
        self.side_range = check.interval("side_range", side_range, 1)
        self.p = check.probability(p)


class RandomIoUCrop(Transform):
    """Cut out an area that overlaps a box enough, and drop boxes whose centre is outside it.

    Args:
        min_scale: The least that the area's sides may be, as fractions of the image's.
        max_scale: The most that they may be.
        min_aspect_ratio: The least that its width over its height may be.
        max_aspect_ratio: The most that it may be.
        sampler_options: The least intersection over union is one of these; 1 keeps the image whole.
        trials: How many areas are tried before another option is drawn.
    """

    def __init__(
        self,
        min_scale: float = 0.3,
        max_scale: float = 1.0,
        min_aspect_ratio: float = 0.5,
        max_aspect_ratio: float = 2.0,
        sampler_options: Iterable[float] | None = None,
        trials: int = 40,
    ) -> None:
        self.min_scale = check.positive("min_scale", min_scale)
        self.max_scale = check.number("max_scale", max_scale, self.min_scale, 1)
        self.min_aspect_ratio = check.number("min_aspect_ratio", min_aspect_ratio)
        self.max_aspect_ratio = check.number("max_aspect_ratio", max_aspect_ratio, min_aspect_ratio)
        options = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1) if sampler_options is None else sampler_options
        self.sampler_options = check.floats("sampler_options", options)
        self.trials = integer("trials", trials, 1, 10_000)


class SanitizeBoundingBoxes(Transform):
    """Drop boxes with a side under `min_size` or an area under `min_area`, in pixels."""

    #: In a translation: whether a function says which features go with the boxes.
    _has_getter = False

    def __init__(self, min_size: float = 1.0, min_area: float = 1.0) -> None:
        self.min_size = check.number("min_size", min_size, 1)
        self.min_area = check.number("min_area", min_area, 1)

    def _spec(self) -> Spec:
        return super()._spec() | {"has_getter": self._has_getter}


def _margins(padding: Ints, least: int) -> tuple[int, ...]:
    return (check.ints("padding", padding, (1, 2, 4), least) * 4)[:4]
