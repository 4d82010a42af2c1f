"""lightly's own steps. Its SimCLR, MoCo, DINO and MAE transforms are wrappers around them."""

from typing import Any

from ..transforms import _checks as check
from ..transforms._base import Transform
from ..transforms._color import RandomSolarize
from ..transforms._output import Form
from ..transforms._warping import RandomRotation
from .translating import Native, by_attributes, require_levels, with_chance

#: The engine's blur takes time in proportion to this, and Pillow's does not.
_WIDEST_BLUR = 100


def translate(theirs: Any, form: Form, doubts: list[str]) -> Transform | None:
    return by_attributes(_TRANSLATORS, theirs, form)


def _gaussian_blur(form: Form, prob: float, sigmas: Any) -> Native:
    require_levels(form)
    blur = {"kind": "BoxBlur", "sigma": check.interval("sigmas", sigmas, 0, _WIDEST_BLUR)}
    return Native(form, with_chance(prob, blur))


def _solarization(form: Form, prob: float, threshold: float) -> Transform:
    require_levels(form)
    return RandomSolarize(threshold, prob)


def _rotate(form: Form, prob: float, angle: float) -> Native:
    require_levels(form)
    return Native(form, with_chance(prob, RandomRotation((angle, angle))._spec()))


_TRANSLATORS: dict[str, Any] = {
    "lightly.transforms.gaussian_blur.GaussianBlur": _gaussian_blur,
    "lightly.transforms.rotation.RandomRotate": _rotate,
    "lightly.transforms.solarize.RandomSolarization": _solarization,
}
