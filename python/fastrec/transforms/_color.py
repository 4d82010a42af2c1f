"""Transforms that change an image's colours or sharpness, and leave masks and boxes alone."""

import math
import numbers
from typing import Any

from .._arguments import integer
from .._text import quoted
from . import _checks as check
from ._base import Chance, Transform
from ._checks import Floats, Ints
from ._steps import Spec

_WIDEST_KERNEL = 4095


class TurningHue(Transform):
    #: torchvision turns a tensor's hue exactly, and a Pillow image's in steps of 1/255.
    _on_tensor = False

    def _spec(self) -> Spec:
        return {**super()._spec(), "on_tensor": self._on_tensor}


class ColorJitter(TurningHue):
    """Change brightness, contrast, saturation and hue by random amounts, in a random order.

    Args:
        brightness: The (least, greatest) factor, or how far it may be from 1.
        contrast: As for `brightness`.
        saturation: As for `brightness`.
        hue: The (least, greatest) shift in turns, from -0.5 to 0.5, or how far it may be from 0.
    """

    def __init__(
        self,
        brightness: Floats | None = None,
        contrast: Floats | None = None,
        saturation: Floats | None = None,
        hue: Floats | None = None,
    ) -> None:
        self.brightness = _jitter("brightness", brightness, 1, 0, math.inf)
        self.contrast = _jitter("contrast", contrast, 1, 0, math.inf)
        self.saturation = _jitter("saturation", saturation, 1, 0, math.inf)
        self.hue = _jitter("hue", hue, 0, -0.5, 0.5)


class RandomPhotometricDistort(TurningHue):
    """SSD's colour changes: these four and a shuffle of the channels, each with chance `p`.

    Each argument is the (least, greatest) amount, as for `ColorJitter`.
    """

    def __init__(
        self,
        brightness: tuple[float, float] = (0.875, 1.125),
        contrast: tuple[float, float] = (0.5, 1.5),
        saturation: tuple[float, float] = (0.5, 1.5),
        hue: tuple[float, float] = (-0.05, 0.05),
        p: float = 0.5,
    ) -> None:
        self.brightness = check.interval("brightness", brightness)
        self.contrast = check.interval("contrast", contrast)
        self.saturation = check.interval("saturation", saturation)
        self.hue = check.interval("hue", hue, -0.5, 0.5)
        self.p = check.probability(p)


class Grayscale(Transform):
    """Make the image grey, in 1 channel or in 3 equal ones."""

    def __init__(self, num_output_channels: int = 1) -> None:
        self.num_output_channels = integer("num_output_channels", num_output_channels)
        if self.num_output_channels not in (1, 3):
            raise ValueError(
                f"num_output_channels must be 1 or 3, not {quoted(num_output_channels)}"
            )


class RandomGrayscale(Transform):
    """With probability `p`, make the image grey, keeping its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        self.p = check.probability(p)


class GaussianBlur(Transform):
    """Blur, reflecting the image at its edges.

    Args:
        kernel_size: One odd int, or (width, height).
        sigma: The standard deviation in pixels, or the (least, greatest) to draw it from.
    """

    def __init__(self, kernel_size: Ints, sigma: Floats = (0.1, 2.0)) -> None:
        self.kernel_size = (check.ints("kernel_size", kernel_size, (1, 2), 1, _WIDEST_KERNEL) * 2)[
            :2
        ]
        if not all(side % 2 for side in self.kernel_size):
            raise ValueError(f"kernel_size must be odd, not {quoted(kernel_size)}")
        sigmas = check.floats("sigma", sigma)
        self.sigma = check.positive_interval("sigma", sigmas * 2 if len(sigmas) == 1 else sigmas)


class RandomSolarize(Transform):
    """With probability `p`, invert the levels at or above `threshold`, which is out of 255."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        self.threshold = check.number("threshold", threshold, 0, 256)
        self.p = check.probability(p)


# The classes below are reached through torchvision's objects of the same names.


class RandomPosterize(Transform):
    def __init__(self, bits: int, p: float = 0.5) -> None:
        self.bits = integer("bits", bits, 0, 8)
        self.p = check.probability(p)


class RandomAdjustSharpness(Transform):
    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        self.sharpness_factor = check.number("sharpness_factor", sharpness_factor)
        self.p = check.probability(p)


class RandomInvert(Chance):
    pass


class RandomEqualize(Chance):
    pass


class RandomAutocontrast(Chance):
    pass


class RandomChannelPermutation(Transform):
    pass


class RGB(Transform):
    pass


def _jitter(
    name: str, given: Any, neutral: float, low: float, high: float
) -> tuple[float, ...] | None:
    if given is None:
        return None
    if isinstance(given, numbers.Real):
        most = check.number(name, given, 0, high)
        given = (max(neutral - most, low), neutral + most)
    bounds = check.interval(name, given, low, high)
    return None if bounds == (neutral, neutral) else bounds
