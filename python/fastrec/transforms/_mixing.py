"""Transforms that can act on normalised values: erasing, and mixing a batch's images."""

from typing import Any

from .._arguments import integer
from .._text import quoted
from . import _checks as check
from ._base import Transform
from ._checks import Floats
from ._steps import Spec


class RandomErasing(Transform):
    """With probability `p`, paint over a random rectangle.

    Args:
        scale: Its least and greatest area, as fractions of the image's.
        ratio: Its least and greatest height over width.
        value: One value or one for each channel: levels before `Normalize`, and normalised values
            after it. There, "random" gives normal noise.
        inplace: Accepted for torchvision's sake; no input is ever changed.
    """

    def __init__(
        self,
        p: float = 0.5,
        scale: tuple[float, float] = (0.02, 0.33),
        ratio: tuple[float, float] = (0.3, 3.3),
        value: Floats | str = 0.0,
        inplace: bool = False,
    ) -> None:
        self.p = check.probability(p)
        self.scale = check.interval("scale", scale, 0, 1)
        self.ratio = check.positive_interval("ratio", ratio)
        self.value = value if isinstance(value, str) else check.floats("value", value)
        if self.value != "random" and (isinstance(value, str) or len(self.value) not in (1, 3)):
            raise ValueError(f"value must be 1 or 3 numbers, or 'random', not {quoted(value)}")

    def _spec(self) -> Spec:
        is_noise = self.value == "random"
        return super()._spec() | {"value": (0.0,) if is_noise else self.value, "is_noise": is_noise}


class Mixing(Transform):
    def __init__(
        self, *, alpha: float = 1.0, num_classes: int | None = None, labels_getter: Any = "default"
    ) -> None:
        self.alpha = check.positive("alpha", alpha)
        self.num_classes = (
            None if num_classes is None else integer("num_classes", num_classes, 1, 2**24)
        )
        if labels_getter != "default":
            raise ValueError(
                "labels_getter cannot be honoured: the feature 'label' is what is mixed"
            )


class MixUp(Mixing):
    """Blend each image of a batch with the one before it. `label` becomes float32 (N, num_classes).

    Args:
        alpha: The batch's one weight is drawn from Beta(alpha, alpha).
        num_classes: By default, the number of the dataset's classes.
    """


class CutMix(Mixing):
    """Paste into each image of a batch a rectangle of the one before it, and mix labels by area.

    The arguments and the labels are as for `MixUp`.
    """
