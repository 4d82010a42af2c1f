"""The form in which images leave a recipe: their layout, type and range."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from .._arguments import one_of
from .._text import quoted
from . import _checks as check
from ._base import Transform
from ._checks import Floats


@dataclasses.dataclass(frozen=True)
class Form:
    """What an image is at some point of a recipe. A value is `(level / divisor - mean) / std`."""

    channels_first: bool = False
    dtype: str = "uint8"
    divisor: float = 1.0
    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    #: None is as stored.
    mask_dtype: str | None = None
    box_dtype: str | None = None
    #: That of the boxes which the recipe gives in the end. Between its steps they are corners.
    box_format: str | None = None
    #: Whether torchvision would hold a tensor here, rather than a Pillow image.
    is_tensor: bool = False
    #: Whether that tensor would be a `tv_tensors.Image`, rather than a plain one.
    is_tv_image: bool = False
    #: Whether it would hold an array of levels, as Albumentations does, rather than a Pillow image.
    is_array: bool = False
    #: Whether the image is known to have three channels.
    is_rgb: bool = False
    #: The library whose `Normalize` has been applied.
    normalized_by: str | None = None

    @property
    def is_pillow(self) -> bool:
        return not (self.is_tensor or self.is_array or self.channels_first or self.normalized_by)

    def as_tensor(self) -> "Form":
        return dataclasses.replace(self, channels_first=True, is_tensor=True, is_array=False)

    def to_levels(self, values: Sequence[float]) -> list[float]:
        return list((np.array(values) * self.std + self.mean) * self.divisor)

    def from_levels(self, levels: Sequence[float]) -> list[float]:
        return list((np.array(levels) / self.divisor - self.mean) / self.std)

    def is_within_levels(self, values: Sequence[float]) -> bool:
        return all(-0.5 <= level <= 255.5 for level in self.to_levels(values))

    def divisors(self) -> tuple[float, ...]:
        """Those for uint8, uint16 and float32. Each library has its own rule for the deep ones."""
        if self.normalized_by == "albumentations":
            return (self.divisor,) * 3
        is_scaled = self.divisor != 1 and self.normalized_by != "fastrec"
        return self.divisor, 65535.0 if is_scaled else 1.0, 1.0

    def has_units_of(self, other: "Form") -> bool:
        return (self.divisor, self.mean, self.std) == (other.divisor, other.mean, other.std)


class Conversion(Transform):
    """A change of form. The engine makes them all at once, as it writes the batch."""

    def _convert(self, form: Form) -> Form:
        raise NotImplementedError


class Normalize(Conversion):
    """Give `(pixel / 255 - mean) / std`, with one value or one for each stored channel.

    uint16 and float32 samples are not divided, so `mean` and `std` are in their own units. Pictures
    of another type than a record's first image keep their values, as float32.

    Args:
        inplace: Accepted for torchvision's sake; no input is ever changed.
        dtype: "float32", "float16", or "bfloat16" for a loader with `output="torch"`.
    """

    def __init__(
        self, mean: Floats, std: Floats, inplace: bool = False, *, dtype: object = "float32"
    ) -> None:
        self.mean, self.std = statistics(mean, std)
        self.dtype = one_of("dtype", dtype_name(dtype), ("float32", "float16", "bfloat16"))

    def _convert(self, form: Form) -> Form:
        if form.normalized_by:
            raise ValueError(after_normalize(self))
        return dataclasses.replace(
            form,
            dtype=self.dtype,
            divisor=255.0,
            mean=self.mean,
            std=self.std,
            normalized_by="fastrec",
        )


class ChannelsFirst(Conversion):
    """Give images as (channels, height, width), as PyTorch's layers take them."""

    def _convert(self, form: Form) -> Form:
        return dataclasses.replace(form, channels_first=True)


def statistics(mean: Floats, std: Floats) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Equally many means and deviations."""
    mean, std = check.floats("mean", mean), check.floats("std", std)
    channels = max(len(mean), len(std))
    if not {len(mean), len(std)} <= {1, channels}:
        raise ValueError(f"mean has {len(mean)} values but std has {len(std)}")
    if min(std) <= 0:
        raise ValueError(f"std must be above 0, not {quoted(std)}")
    return (mean * channels)[:channels], (std * channels)[:channels]


def dtype_name(dtype: object) -> str:
    """The name of a type of numpy's or PyTorch's."""
    return dtype.__name__ if isinstance(dtype, type) else str(dtype).removeprefix("torch.")


def after_normalize(transform: object) -> str:
    return (
        f"{transform!r} cannot follow Normalize; put Normalize last, and once, with only "
        "RandomErasing, MixUp or CutMix after it"
    )
