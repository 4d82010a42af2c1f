"""Augmentations for `Loader(transform=[...])`, with torchvision's arguments.

They run in Rust, merged with each other and with decoding, and they move masks and boxes with the
image. Their randomness depends on the loader's seed, the epoch and a record's position in it alone.
"""

import abc
import math
import numbers
from collections.abc import Iterable
from typing import Any

from ._arguments import integer, one_of

__all__ = [
    "CenterCrop",
    "ChannelsFirst",
    "Normalize",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "Resize",
    "Transform",
]

_Ints = int | Iterable[int]
_Floats = float | Iterable[float]
_LONGEST_SIDE = 2**24
_FILTERS = ("nearest", "bilinear", "bicubic", "lanczos", "area")
# torchvision's InterpolationMode values and Pillow's Resampling numbers.
_FILTER_ALIASES = {"nearest-exact": "nearest", "box": "area"} | dict(
    enumerate(("nearest", "lanczos", "bilinear", "bicubic", "area"))
)


class Transform(abc.ABC):
    """The base of the classes in this module. Code of your own goes in `Dataset.map`."""

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"

    @abc.abstractmethod
    def _spec(self) -> dict[str, Any]:
        """What the engine takes."""

    def _fixes_size(self) -> bool:
        """Whether images of any size come out with one size."""
        return len(getattr(self, "size", ())) == 2


class _Resampling(Transform):
    def __init__(self, interpolation: Any, antialias: bool | None, exact: bool) -> None:
        name = getattr(interpolation, "value", interpolation)
        self.interpolation = one_of("interpolation", _FILTER_ALIASES.get(name, name), _FILTERS)
        self.antialias = antialias is None or bool(antialias)
        self.exact = bool(exact)

    def _resampling(self) -> dict[str, Any]:
        return {
            "interpolation": self.interpolation,
            "antialias": self.antialias,
            "exact": self.exact,
        }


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
        size: _Ints | None,
        interpolation: Any = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
        *,
        exact: bool = False,
    ) -> None:
        self.size = () if size is None and max_size is not None else _ints("size", size, (1, 2), 1)
        super().__init__(interpolation, antialias, exact)
        if max_size is not None and len(self.size) == 2:
            raise ValueError("max_size needs size to be one int, the length of the shorter side")
        least = max(self.size, default=0) + 1
        self.max_size = None if max_size is None else integer("max_size", max_size, least, 2**31)

    def _spec(self) -> dict[str, Any]:
        return {"size": self.size, "max_size": self.max_size, **self._resampling()}


class CenterCrop(Transform):
    """Cut out the middle `size`: (height, width) or one int. A smaller image is padded with 0."""

    def __init__(self, size: _Ints) -> None:
        self.size = _size(size)

    def _spec(self) -> dict[str, Any]:
        return {"size": self.size}


class RandomCrop(Transform):
    """Cut out `size`, (height, width) or one int, at a random place.

    Args:
        padding: Added first: one int, (left and right, top and bottom) or (left, top, right,
            bottom).
        pad_if_needed: Pad an image that is smaller than `size`, rather than fail.
        fill: The value, or the three values, of constant padding. A mask's is 255.
        padding_mode: "constant", "edge", "reflect" or "symmetric".
    """

    def __init__(
        self,
        size: _Ints,
        padding: _Ints | None = None,
        pad_if_needed: bool = False,
        fill: _Ints = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = _size(size)
        self.padding = (_ints("padding", 0 if padding is None else padding, (1, 2, 4), 0) * 4)[:4]
        self.pad_if_needed = bool(pad_if_needed)
        self.fill = (_ints("fill", fill, (1, 3), 0, 255) * 3)[:3]
        modes = ("constant", "edge", "reflect", "symmetric")
        self.padding_mode = one_of("padding_mode", padding_mode, modes)

    def _spec(self) -> dict[str, Any]:
        return {**vars(self), "fill": {"image": self.fill, "mask": 255}}


class RandomResizedCrop(_Resampling):
    """Cut out a random area and resize it to `size`: (height, width) or one int.

    Args:
        scale: The least and the greatest area, as fractions of the image's.
        ratio: The least and the greatest width over height.
        interpolation, antialias, exact: As for `Resize`.
    """

    def __init__(
        self,
        size: _Ints,
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
        interpolation: Any = "bilinear",
        antialias: bool | None = True,
        *,
        exact: bool = False,
    ) -> None:
        self.size = _size(size)
        self.scale = _range("scale", scale)
        self.ratio = _range("ratio", ratio)
        if self.ratio[0] == 0:
            raise ValueError(f"ratio must be above 0, not {ratio!r}")
        super().__init__(interpolation, antialias, exact)

    def _spec(self) -> dict[str, Any]:
        area = {"size": self.size, "scale": self.scale, "ratio": self.ratio}
        return {**area, **self._resampling()}


class RandomHorizontalFlip(Transform):
    """Mirror left and right, with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        (self.p,) = _floats("p", [p])
        if not 0 <= self.p <= 1:
            raise ValueError(f"p must be from 0 to 1, not {p!r}")

    def _spec(self) -> dict[str, Any]:
        return {"p": self.p}


class Normalize(Transform):
    """Give float32 `(pixel / 255 - mean) / std`, with one value or one for each stored channel.

    `inplace` is accepted for torchvision's sake; no input is ever changed.
    """

    def __init__(self, mean: _Floats, std: _Floats, inplace: bool = False) -> None:
        mean, std = _floats("mean", mean), _floats("std", std)
        channels = max(len(mean), len(std))
        if not {len(mean), len(std)} <= {1, channels}:
            raise ValueError(f"mean has {len(mean)} values but std has {len(std)}")
        if max(mean) > 1:
            raise ValueError(
                f"mean {mean} is above 1, but Normalize divides pixels by 255 first; "
                "divide mean and std by 255 too"
            )
        if min(std) <= 0:
            raise ValueError(f"std must be above 0, not {std}")
        self.mean, self.std = (mean * channels)[:channels], (std * channels)[:channels]

    def _spec(self) -> dict[str, Any]:
        return {"mean": self.mean, "std": self.std}


class ChannelsFirst(Transform):
    """Give images as (channels, height, width), as PyTorch's layers take them."""

    def _spec(self) -> dict[str, Any]:
        return {"channels_first": True}


def _pipeline(transforms: Iterable[Transform]) -> dict[str, Any]:
    steps = []
    output = {"mean": (), "std": (), "channels_first": False}
    for transform in transforms:
        if isinstance(transform, Normalize | ChannelsFirst):
            output |= transform._spec()
        else:
            kind = next(cls for cls in type(transform).__mro__ if cls.__module__ == __name__)
            steps.append({"kind": kind.__name__, **transform._spec()})
    return {"steps": steps, "output": output}


def _items(values: Any) -> list[Any]:
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(values) if isinstance(values, Iterable) else [values]


def _ints(
    name: str, values: Any, lengths: tuple[int, ...], low: int, high: int = _LONGEST_SIDE
) -> tuple[int, ...]:
    items = tuple(integer(name, value, low, high) for value in _items(values))
    if len(items) not in lengths:
        raise ValueError(
            f"{name} must have {' or '.join(map(str, lengths))} values, not {values!r}"
        )
    return items


def _size(size: _Ints) -> tuple[int, ...]:
    return (_ints("size", size, (1, 2), 1) * 2)[:2]


def _floats(name: str, values: Any) -> tuple[float, ...]:
    items = _items(values)
    if not all(isinstance(value, numbers.Real) for value in items):
        raise TypeError(f"{name} must be made of numbers, not {values!r}")
    if not items or not all(map(math.isfinite, items)):
        raise ValueError(f"{name} must be made of finite numbers, not {values!r}")
    return tuple(map(float, items))


def _range(name: str, values: Any) -> tuple[float, ...]:
    bounds = _floats(name, values)
    if len(bounds) != 2 or not 0 <= bounds[0] <= bounds[1]:
        raise ValueError(f"{name} must be (least, greatest), and not negative, not {values!r}")
    return bounds


def __dir__() -> list[str]:
    return __all__
