"""Making the engine's steps from the settings of Albumentations' transforms."""

import copy
import functools
import math
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..._arguments import integer
from ..._text import quoted
from ...transforms import _checks as check
from ...transforms._base import Transform
from ...transforms._cropping import Pad
from ...transforms._output import Form, statistics
from ...transforms._resizing import RandomResizedCrop, Resize
from ...transforms._steps import Spec
from ...transforms._structure import Compose, RandomApply, RandomChoice
from ...transforms._warping import RandomHorizontalFlip, RandomVerticalFlip
from ..translating import Native, by_attributes, fill_of, one_of, require_levels, with_chance

#: The last release under the MIT licence. AlbumentationsX goes on under the same name.
_VERSION = "2.0.8"
#: Attributes that do not change what a transform does to an image.
_PASSED_OVER = (
    *("p", "params", "processors", "invalid_args", "seed", "random_generator", "py_random"),
    *("save_applied_params", "is_check_args", "is_check_shapes", "check_each_transform"),
    "main_compose",
)
# OpenCV's constants. Its plain NEAREST shifts a resized image by half a pixel, so it is missing.
_RESIZE_FILTERS = {1: "bilinear", 2: "bicubic", 4: "lanczos", 5: "bilinear", 6: "nearest"}
_WARP_FILTERS = {0: "nearest", 1: "bilinear", 2: "bicubic"}
_MASK_FILTERS = {None: "nearest", 0: "nearest", 6: "nearest"}
_BORDERS = {0: "constant", 1: "edge", 2: "symmetric", 4: "reflect"}


def translate(theirs: Any, form: Form, doubts: list[str]) -> Transform | None:
    if (version := sys.modules["albumentations"].__version__) != _VERSION:
        raise ValueError(f"fastrec knows Albumentations {_VERSION}, and this is {version}")
    ours = by_attributes(_TRANSLATORS, theirs, form, _PASSED_OVER)
    if isinstance(ours, Native) and theirs.p < 1:
        if not ours.steps:
            raise ValueError("it converts only some of the images")
        ours.steps = [with_chance(theirs.p, *ours.steps)]
    elif ours is not None and theirs.p < 1:
        ours = RandomApply([ours], theirs.p)
    if ours is not None and _filters_boxes(theirs):
        ours._unless_boxes = "its bbox_params drop or convert boxes"
    return ours


def _filters_boxes(theirs: Any) -> bool:
    params = getattr(theirs.processors.get("bboxes"), "params", None)
    if params is None or not (hasattr(theirs, "is_check_args") and theirs.main_compose):
        return False
    limits = ("min_area", "min_visibility", "min_width", "min_height", "max_accept_ratio")
    return params.format != "pascal_voc" or any(getattr(params, name) for name in limits)


def _known(name: str, value: Any, meanings: Mapping[Any, Any]) -> Any:
    if value not in meanings:
        raise ValueError(f"{name}={quoted(value)} cannot be honoured")
    return meanings[value]


def _unused(**settings: Any) -> None:
    for name, value in settings.items():
        if value:
            raise ValueError(f"{name}={quoted(value)} cannot be honoured")


def _on_levels(form: Form, *steps: Spec, unless_boxes: str | None = None) -> Native:
    require_levels(form)
    native = Native(replace(form, is_array=True), *steps)
    native._unless_boxes = unless_boxes
    return native


def _ranges(name: str, by_axis: Any, low: float = -math.inf) -> list[tuple[float, ...]]:
    return [check.interval(name, by_axis[axis], low) for axis in "xy"]


def _compose(form: Form, transforms: Any, replay_mode: bool, mask_interpolation: Any) -> Transform:
    _unused(replay_mode=replay_mode)
    return Compose(list(transforms))


def _one_of(form: Form, transforms: Any, transforms_ps: Any, **settings: Any) -> Transform:
    """The chosen one runs whatever its own `p` is."""
    _compose(form, (), **settings)
    certain = list(map(copy.copy, transforms))
    for member in certain:
        member.p = 1.0
    return RandomChoice(certain, transforms_ps)


def _resampling(interpolation: int, mask_interpolation: int, area_for_downscale: Any) -> Spec:
    _unused(area_for_downscale=area_for_downscale)
    _known("mask_interpolation", mask_interpolation, _MASK_FILTERS)
    name = _known("interpolation", interpolation, _RESIZE_FILTERS)
    return {"interpolation": name, "antialias": False, "exact": False}


def _resize(form: Form, height: int, width: int, **resampling: Any) -> Native:
    return _on_levels(form, Resize((height, width), **_resampling(**resampling))._spec())


def _max_size(
    covers: bool, form: Form, max_size: Any, max_size_hw: Any, **resampling: Any
) -> Native:
    sizes = [max_size_hw] if max_size is None else [(it, it) for it in check.items(max_size)]
    checked = [[it and integer("max_size", it, 1, check.LONGEST_SIDE) for it in hw] for hw in sizes]
    step = {"kind": "MaxSize", "covers": covers, **_resampling(**resampling)}
    return _on_levels(form, one_of([step | {"size": size} for size in checked]))


def _resized_crop(form: Form, size: Any, scale: Any, ratio: Any, **resampling: Any) -> Native:
    crop = RandomResizedCrop(size, scale, ratio, **_resampling(**resampling))
    return _on_levels(form, crop._spec())


def _sized_crop(
    form: Form, size: Any, min_max_height: Any, w2h_ratio: Any, **others: Any
) -> Native:
    step = {
        "kind": "RandomSizedCrop",
        "heights": sorted(check.ints("min_max_height", min_max_height, (2,), 1)),
        "ratio": check.positive("w2h_ratio", w2h_ratio),
        "size": check.sides("size", size),
    }
    return _on_levels(form, step | _resampling(**others))


def _border(border_mode: int, fill: Any, fill_mask: Any) -> tuple[Spec, str | None]:
    """The padding's settings, and why it differs from the library's where there are boxes."""
    mode = _known("border_mode", border_mode, _BORDERS)
    why = "it gives reflected objects boxes too" if mode in ("reflect", "symmetric") else None
    return {"padding_mode": mode, "fill": fill_of(fill, fill_mask)}, why


def _crop(
    place: str | None,
    form: Form,
    height: int,
    width: int,
    pad_if_needed: bool,
    pad_position: str,
    **border: Any,
) -> Native:
    positions = {"center": "middle", "top_left": "start"}
    pad = _known("position", pad_position, positions) if pad_if_needed else None
    padding, why = _border(**border)
    step = {"kind": "CropOrPad", "size": check.sides("size", (height, width)), **padding}
    return _on_levels(form, step | {"crop": place, "pad": pad}, unless_boxes=pad and why)


def _fixed_crop(form: Form, x_min: int, y_min: int, x_max: int, y_max: int, **rest: Any) -> Native:
    _unused(pad_if_needed=rest.get("pad_if_needed"))
    left, top = check.ints("corner", (x_min, y_min), (2,), 0)
    window = _crop("start", form, y_max - top, x_max - left, **rest)
    return _on_levels(form, Pad((-left, -top, 0, 0))._spec(), *window.steps)


def _pad_if_needed(
    form: Form,
    min_height: int,
    min_width: int,
    position: str,
    pad_height_divisor: Any,
    pad_width_divisor: Any,
    padding: Any,
    **border: Any,
) -> Native:
    _unused(pad_height_divisor=pad_height_divisor, pad_width_divisor=pad_width_divisor)
    return _crop(None, form, min_height, min_width, True, position, **border)


def _reorient(*orientations: int) -> Any:
    steps = [{"kind": "Reorient", "orientation": it} for it in orientations]
    return lambda form: _on_levels(form, one_of(steps))


def _affine(
    form: Form,
    scale: Any,
    translate_percent: Any,
    translate_px: Any,
    rotate: Any,
    shear: Any,
    keep_ratio: bool,
    interpolation: int,
    mask_interpolation: int,
    fit_output: bool,
    balanced_scale: bool,
    rotate_method: str,
    **border: Any,
) -> Native:
    _unused(fit_output=fit_output, balanced_scale=balanced_scale)
    _known("mask_interpolation", mask_interpolation, _MASK_FILTERS)
    padding, why = _border(**border)
    shifts = _ranges("translate", translate_px or translate_percent or dict.fromkeys("xy", (0, 0)))
    step = {
        "kind": "OpenCvAffine",
        # The border that shows is drawn at the image's own scale, so a tiny image would cost much.
        "scale": _ranges("scale", scale, 1e-3 if padding["padding_mode"] == "constant" else 0.2),
        "keep_ratio": bool(keep_ratio),
        "translate": np.trunc(shifts).tolist() if translate_px else shifts,
        "in_pixels": bool(translate_px),
        "rotate": check.interval("rotate", rotate, -math.inf),
        "shear": _ranges("shear", shear),
        "interpolation": _known("interpolation", interpolation, _WARP_FILTERS),
    }
    if rotate_method != "largest_box":
        why = f"rotate_method={quoted(rotate_method)} cannot be honoured"
    return _on_levels(form, step | padding, unless_boxes=why)


def _shift_scale_rotate(form: Form, **settings: Any) -> Native:
    """Its limits are only kept to be shown. It runs by the attributes of an `Affine`."""
    limits = ("shift_limit_x", "shift_limit_y", "scale_limit", "rotate_limit")
    return _affine(form, **{name: it for name, it in settings.items() if name not in limits})


def _brightness_contrast(
    form: Form,
    brightness_limit: Any,
    contrast_limit: Any,
    brightness_by_max: bool,
    ensure_safe_range: bool,
) -> Native:
    _known("brightness_by_max", brightness_by_max, {True: True})
    _unused(ensure_safe_range=ensure_safe_range)
    gain = [1 + it for it in check.interval("contrast_limit", contrast_limit, -math.inf)]
    offset = [255 * it for it in check.interval("brightness_limit", brightness_limit, -math.inf)]
    return _on_levels(form, {"kind": "BrightnessContrast", "gain": gain, "offset": offset})


def _coarse_dropout(
    form: Form,
    num_holes_range: Any,
    hole_height_range: Any,
    hole_width_range: Any,
    fill: Any,
    fill_mask: Any,
) -> Native:
    _known("fill_mask", fill_mask, {None: None})
    _unused(fill=isinstance(fill, str) and fill)
    sides = _ranges("a hole's side", {"x": hole_width_range, "y": hole_height_range}, 0)
    step = {
        "kind": "CoarseDropout",
        "count": sorted(check.ints("num_holes_range", num_holes_range, (2,), 0, 1000)),
        "sides": sides,
        "in_pixels": sides[1][1] >= 1,
        "value": check.fill_value(fill),
    }
    return _on_levels(form, step)


def _normalize(
    form: Form, mean_np: Any, denominator: Any, normalization: str, **shown: Any
) -> Native:
    """It runs by `mean_np` and `denominator`, which are in levels."""
    _known("normalization", normalization, {"standard": True})
    mean, std = statistics(mean_np / 255, 1 / denominator / 255)
    floats = replace(_on_levels(form).form, dtype="float32", divisor=255.0, mean=mean, std=std)
    return Native(replace(floats, normalized_by="albumentations"))


def _to_tensor(form: Form, transpose_mask: bool) -> Native:
    if form.channels_first:
        raise ValueError("the image has its channels first already")
    return Native(form.as_tensor())


_GEOMETRIC, _CROPS = "augmentations.geometric", "augmentations.crops.transforms"
_BY_PATH: dict[str, Any] = {
    "core.composition.Compose": _compose,
    "core.composition.OneOf": _one_of,
    "core.composition.Sequential": _compose,
    f"{_CROPS}.CenterCrop": functools.partial(_crop, "middle"),
    f"{_CROPS}.Crop": _fixed_crop,
    f"{_CROPS}.RandomCrop": functools.partial(_crop, "random"),
    f"{_CROPS}.RandomResizedCrop": _resized_crop,
    f"{_CROPS}.RandomSizedCrop": _sized_crop,
    f"{_GEOMETRIC}.flip.HorizontalFlip": lambda form: _on_levels(
        form, RandomHorizontalFlip(1)._spec()
    ),
    f"{_GEOMETRIC}.flip.Transpose": _reorient(5),
    f"{_GEOMETRIC}.flip.VerticalFlip": lambda form: _on_levels(form, RandomVerticalFlip(1)._spec()),
    f"{_GEOMETRIC}.pad.PadIfNeeded": _pad_if_needed,
    f"{_GEOMETRIC}.resize.LongestMaxSize": functools.partial(_max_size, False),
    f"{_GEOMETRIC}.resize.Resize": _resize,
    f"{_GEOMETRIC}.resize.SmallestMaxSize": functools.partial(_max_size, True),
    f"{_GEOMETRIC}.rotate.RandomRotate90": _reorient(1, 8, 3, 6),
    f"{_GEOMETRIC}.transforms.Affine": _affine,
    f"{_GEOMETRIC}.transforms.ShiftScaleRotate": _shift_scale_rotate,
    "augmentations.dropout.coarse_dropout.CoarseDropout": _coarse_dropout,
    "augmentations.pixel.transforms.Normalize": _normalize,
    "augmentations.pixel.transforms.RandomBrightnessContrast": _brightness_contrast,
    "pytorch.transforms.ToTensorV2": _to_tensor,
}
_TRANSLATORS = {f"albumentations.{path}": translator for path, translator in _BY_PATH.items()}
