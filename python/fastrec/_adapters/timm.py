"""What timm's `create_transform` builds, beside torchvision's own classes."""

import math
import sys
from dataclasses import replace
from typing import Any

from .._arguments import integer
from ..transforms import _checks as check
from ..transforms._base import Transform
from ..transforms._cropping import Pad
from ..transforms._mixing import RandomErasing
from ..transforms._output import Form
from ..transforms._resizing import RandomResizedCrop
from ..transforms._steps import Spec
from .torchvision.conversions import with_dtype
from .translating import Native, by_attributes, fill_of, one_of, path_of, require_levels

_POLICIES = "timm.data.auto_augment"


def translate(theirs: Any, form: Form, doubts: list[str]) -> Transform | None:
    return by_attributes(_TRANSLATORS, theirs, form)


def maybe_to_tensor(form: Form) -> Native:
    tensor = _maybe_pil_to_tensor(form).form
    return Native(form if form.is_tensor else with_dtype(tensor, "float32", scale=True))


def _maybe_pil_to_tensor(form: Form) -> Native:
    if not form.is_tensor:
        require_levels(form)
    return Native(form.as_tensor())


def _to_numpy(form: Form) -> Native:
    require_levels(form)
    return Native(replace(form, channels_first=True))


def _each(interpolation: Any) -> list[Any]:
    """timm draws one, where it has several."""
    return list(interpolation) if isinstance(interpolation, list | tuple) else [interpolation]


def _resized_crop(form: Form, size: Any, scale: Any, ratio: Any, interpolation: Any) -> Native:
    require_levels(form)
    crops = [RandomResizedCrop(size, scale, ratio, it)._spec() for it in _each(interpolation)]
    return Native(form, one_of(crops))


def resize_keep_ratio(
    form: Form,
    size: Any,
    longest: float,
    interpolation: Any,
    random_scale_prob: float,
    random_scale_range: Any,
    random_scale_area: bool,
    random_aspect_prob: float,
    random_aspect_range: Any,
) -> Native:
    require_levels(form)
    step = {
        "kind": "ResizeKeepRatio",
        "size": check.sides("size", size),
        "longest": check.number("longest", longest, 0, 1),
        "scale_p": check.probability(random_scale_prob),
        "scale": check.positive_interval("random_scale_range", random_scale_range),
        "scales_area": bool(random_scale_area),
        "aspect_p": check.probability(random_aspect_prob),
        "aspect": check.positive_interval("random_aspect_range", random_aspect_range),
        "antialias": True,
        "exact": False,
    }
    filters = map(check.resize_filter, _each(interpolation))
    return Native(form, one_of([step | {"interpolation": it} for it in filters]))


def center_crop_or_pad(form: Form, size: Any, fill: Any, padding_mode: str) -> Native:
    require_levels(form)
    step = {"kind": "CropOrPad", "size": check.sides("size", size), "fill": fill_of(fill)}
    mode = check.padding_mode(padding_mode)
    return Native(form, step | {"crop": "middle_even", "pad": "middle", "padding_mode": mode})


def _random_crop_or_pad(form: Form, size: Any, fill: Any, padding_mode: str) -> Native:
    (step,) = center_crop_or_pad(form, size, fill, padding_mode).steps
    return Native(form, step | {"crop": "random", "pad": "random"})


def _trim_border(form: Form, border_size: int) -> Native:
    return Native(form, Pad(-integer("border_size", border_size, 0))._spec())


def _operation(
    form: Form,
    name: str,
    aug_fn: Any,
    level_fn: Any,
    prob: float,
    magnitude: float,
    hparams: dict[str, Any],
    kwargs: dict[str, Any],
    magnitude_std: float,
    magnitude_max: float | None,
) -> Native:
    require_levels(form)
    module = sys.modules[_POLICIES]
    # A program can change the object's functions, and also the tables that they come from.
    functions = (aug_fn, getattr(level_fn, "func", level_fn or aug_fn))
    is_listed = (aug_fn, level_fn) == (module.NAME_TO_OP.get(name), module.LEVEL_TO_ARG.get(name))
    is_timms = all(getattr(it, "__module__", None) == _POLICIES for it in functions)
    if not (is_listed and is_timms and set(kwargs) == {"fillcolor", "resample"}):
        raise ValueError(f"its operation {name} has been changed")
    translate = hparams.get("translate_pct", 0.45)
    if name in ("TranslateX", "TranslateY"):
        translate = hparams.get("translate_const")
    deviation = None if magnitude_std == math.inf else check.number("magnitude_std", magnitude_std)
    if not isinstance(fill := kwargs["fillcolor"], tuple) or not _each(kwargs["resample"]):
        raise ValueError(f"its operation {name} has no colour to fill with, or no interpolation")
    step = {
        "kind": "TimmOperation",
        "name": name,
        "p": check.probability(prob),
        "magnitude": check.number("magnitude", magnitude),
        "deviation": deviation,
        "largest": check.number("magnitude_max", magnitude_max or 10),
        "translate": check.number("translate", translate),
        "interpolations": list(map(check.warp_filter, _each(kwargs["resample"]))),
        "fill": fill_of(fill),
    }
    return Native(form, step)


def _operations(form: Form, ops: Any) -> list[Spec]:
    steps = []
    for op in ops:
        native = by_attributes({f"{_POLICIES}.AugmentOp": _operation}, op, form)
        if not isinstance(native, Native):
            raise ValueError(f"it holds a {path_of(type(op))}")
        steps += native.steps
    return steps


def _rand_augment(form: Form, ops: Any, num_layers: int, choice_weights: Any) -> Native:
    steps, is_even = _operations(form, ops), choice_weights is None
    weights = check.floats("choice_weights", [1] * len(steps) if is_even else choice_weights)
    if len(weights) != len(steps) or min(weights) < 0:
        raise ValueError("its choice_weights are not a chance for each operation")
    count = integer("num_layers", num_layers, 0, 1000 if is_even else sum(map(bool, weights)))
    step = {"kind": "RandomDraws", "p": weights, "count": count, "replace": is_even}
    return Native(form, step | {"transforms": steps})


def _auto_augment(form: Form, policy: Any) -> Native:
    chains = [{"kind": "Compose", "transforms": _operations(form, ops)} for ops in policy]
    return Native(form, one_of(chains))


def _random_erasing(
    form: Form,
    probability: float,
    min_area: float,
    max_area: float,
    log_aspect_ratio: Any,
    min_count: int,
    max_count: int,
    rand_color: bool,
    per_pixel: bool,
    device: Any,
    # `mode` is kept in the two flags, and `num_splits` is only for batches.
    mode: str,
    num_splits: int,
) -> Native:
    if not form.is_tensor:
        raise ValueError("it takes a tensor")
    ratio: Any = [math.exp(it) for it in check.floats("log_aspect_ratio", log_aspect_ratio)]
    value = "random" if rand_color or per_pixel else 0
    step = RandomErasing(probability, (min_area, max_area), ratio, value)._spec()
    fewest = integer("min_count", min_count, 1, 1000)
    count = fewest, integer("max_count", max_count, fewest, 1000)
    return Native(form, step | {"count": count, "is_solid": not per_pixel, "form": form})


_TRANSLATORS: dict[str, Any] = {
    "timm.data.transforms.CenterCropOrPad": center_crop_or_pad,
    "timm.data.transforms.MaybePILToTensor": _maybe_pil_to_tensor,
    "timm.data.transforms.MaybeToTensor": maybe_to_tensor,
    "timm.data.transforms.RandomCropOrPad": _random_crop_or_pad,
    "timm.data.transforms.RandomResizedCropAndInterpolation": _resized_crop,
    "timm.data.transforms.ResizeKeepRatio": resize_keep_ratio,
    "timm.data.transforms.ToNumpy": _to_numpy,
    "timm.data.transforms.TrimBorder": _trim_border,
    "timm.data.random_erasing.RandomErasing": _random_erasing,
    f"{_POLICIES}.AugmentOp": _operation,
    f"{_POLICIES}.AutoAugment": _auto_augment,
    f"{_POLICIES}.RandAugment": _rand_augment,
}
