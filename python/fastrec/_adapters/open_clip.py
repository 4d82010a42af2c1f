"""What open_clip's `image_transform` builds. Several of its classes are near copies of timm's."""

from typing import Any

from .._text import quoted
from ..transforms._base import Transform
from ..transforms._color import RGB
from ..transforms._output import Form
from ..transforms._structure import RandomApply
from . import timm
from .torchvision.conversions import with_dtype
from .translating import Native, by_attributes


def translate(theirs: Any, form: Form, doubts: list[str]) -> Transform | None:
    return by_attributes(_TRANSLATORS, theirs, form)


def _resize_keep_ratio(form: Form, random_aspect_prob: float, **settings: Any) -> Native:
    if random_aspect_prob:
        raise ValueError("random_aspect_prob cannot be honoured")
    return timm.resize_keep_ratio(form, random_scale_area=False, random_aspect_prob=0, **settings)


def _center_crop_or_pad(form: Form, size: Any, fill: Any) -> Native:
    return timm.center_crop_or_pad(form, size, fill, "constant")


def _maybe_convert_mode(form: Form, mode: str) -> Transform:
    if mode != "RGB":
        raise ValueError(f"mode={quoted(mode)} cannot be honoured")
    return RGB() if form.is_pillow else Native(form)


def _maybe_to_tensor(form: Form) -> Native:
    tensor = timm.maybe_to_tensor(form).form
    return Native(with_dtype(tensor, "float32", scale=True) if tensor.dtype == "uint8" else tensor)


def _with_chance(form: Form, p: float, transf: Any) -> Transform:
    return RandomApply([transf], p)


_TRANSLATORS: dict[str, Any] = {
    "open_clip.transform.CenterCropOrPad": _center_crop_or_pad,
    "open_clip.transform.MaybeConvertMode": _maybe_convert_mode,
    "open_clip.transform.MaybeToTensor": _maybe_to_tensor,
    "open_clip.transform.ResizeKeepRatio": _resize_keep_ratio,
    "open_clip.transform.color_jitter": _with_chance,
    "open_clip.transform.gray_scale": _with_chance,
}
