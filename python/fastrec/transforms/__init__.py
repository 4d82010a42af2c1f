"""Augmentations for `Loader(transform=[...])`, with the names and arguments of torchvision's v2.

They run in Rust, merged with each other and with decoding, and they move masks and boxes with the
image. Their randomness depends on the loader's seed, the epoch and a record's position in it alone.
Other libraries' transforms and any function can stand alone or among these.
"""

from ._base import Transform
from ._batching import PadToLargest
from ._color import (
    ColorJitter,
    GaussianBlur,
    Grayscale,
    RandomGrayscale,
    RandomPhotometricDistort,
    RandomSolarize,
)
from ._cropping import CenterCrop, Pad, RandomCrop, RandomIoUCrop, RandomZoomOut
from ._explain import explain
from ._mixing import CutMix, MixUp, RandomErasing
from ._output import ChannelsFirst, Normalize
from ._policies import AutoAugment, RandAugment, TrivialAugmentWide
from ._resizing import RandomResizedCrop, RandomShortestSize, Resize, ScaleJitter
from ._structure import Compose, RandomApply, RandomChoice, Views
from ._warping import RandomAffine, RandomHorizontalFlip, RandomRotation, RandomVerticalFlip

__all__ = [
    "AutoAugment",
    "CenterCrop",
    "ChannelsFirst",
    "ColorJitter",
    "Compose",
    "CutMix",
    "GaussianBlur",
    "Grayscale",
    "MixUp",
    "Normalize",
    "Pad",
    "PadToLargest",
    "RandAugment",
    "RandomAffine",
    "RandomApply",
    "RandomChoice",
    "RandomCrop",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomIoUCrop",
    "RandomPhotometricDistort",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomZoomOut",
    "Resize",
    "ScaleJitter",
    "Transform",
    "TrivialAugmentWide",
    "Views",
    "explain",
]

# Help and error messages then give the module that users import.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __dir__() -> list[str]:
    return __all__
