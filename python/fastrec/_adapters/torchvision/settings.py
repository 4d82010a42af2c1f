"""Making our transform of the same name from the settings of one of torchvision's."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from ..._text import quoted
from ...transforms import _checks, _color
from ...transforms._base import CLASSES, Transform, parameters
from ...transforms._cropping import CenterCrop, SanitizeBoundingBoxes
from ...transforms._output import Form
from ...transforms._steps import behavior_of
from ...transforms._structure import Compose
from ..translating import Refused
from .conversions import is_v2

Settings = dict[str, Any]

#: How many operations each of torchvision's policies draws from.
_POLICY_OPERATIONS = 14


def as_ours(theirs: Any, form: Form, doubts: list[str]) -> Transform:
    name = type(theirs).__name__
    if name in PRESETS:
        return Compose(PRESETS[name](theirs, form))
    kind = CLASSES[name]
    _check_operations(theirs)
    settings = _settings(theirs, kind)
    if "antialias" in settings:
        _settle_resampling(name, settings, form, doubts)
    if "fill" in settings:
        # A fill that never shows need not be one that we can honour.
        fill, settings["fill"] = settings["fill"], 0
        if behavior_of(kind(**settings)._spec()).uses_fill:
            settings["fill"] = _fill_in_levels(fill, form)
    if name == "RandomSolarize" and form.dtype != "uint8":
        settings["threshold"] = _checks.number("threshold", settings["threshold"], 0, 1) * 255
    made = kind(**settings)
    if isinstance(made, CenterCrop):
        made._fill = {"image": (_nearest_levels([0], form) * 3)[:3], "mask": 0}
    if isinstance(made, SanitizeBoundingBoxes):
        made._has_getter = callable(theirs.labels_getter)
    if isinstance(made, _color.TurningHue):
        made._on_tensor = form.is_tensor
    return made


def _settings(theirs: Any, kind: type) -> Settings:
    """The arguments of our class `kind`. Most are attributes of the same name."""
    settings = {}
    for name, default in parameters(theirs.__class__).items():
        value = _setting(theirs, name, default)
        if name in parameters(kind):
            settings[name] = value
        elif value != default:
            raise ValueError(f"{name}={quoted(value)} cannot be honoured; leave it out")
    return settings


def _setting(theirs: Any, name: str, default: Any) -> Any:
    """What argument `name` was, from what torchvision has kept of it."""
    value = getattr(theirs, name, default)
    match type(theirs).__name__, name:
        case "RandomCrop", "padding" if value and is_v2(theirs):
            left, right, top, bottom = value
            return left, top, right, bottom
        case _, "fill":
            return getattr(theirs, "_fill", value)
        case "RandomIoUCrop", "sampler_options":
            return theirs.options
        case "RandomErasing", "value" if value is None:
            return "random"
        case "MixUp" | "CutMix", "labels_getter":
            if getattr(theirs._labels_getter, "__name__", "") != "_find_labels_default_heuristic":
                raise Refused("labels_getter cannot be honoured: 'label' is what is mixed")
            return "default"
        case "SanitizeBoundingBoxes", "labels_getter":
            # A box takes all its features along, and so whichever the function would pick.
            return default
        case "AutoAugment", "policy":
            pairs = theirs._policies if is_v2(theirs) else theirs.policies
            if pairs != theirs._get_policies(value):
                raise ValueError("its policies have been changed, which cannot be honoured")
    return value


def _check_operations(theirs: Any) -> None:
    """A program can change a policy's table of operations in place, for all instances."""
    table = getattr(theirs, "_AUGMENTATION_SPACE", None)
    if table is not None:
        modules = {getattr(strengths, "__module__", None) for strengths, _ in table.values()}
        if len(table) != _POLICY_OPERATIONS or modules != {type(theirs).__module__}:
            raise ValueError("its operations have been changed, which cannot be honoured")


def _settle_resampling(name: str, settings: Settings, form: Form, doubts: list[str]) -> None:
    """Pillow always antialiases, and PyTorch only when told to."""
    mode = getattr(settings["interpolation"], "value", settings["interpolation"])
    if form.is_tensor and mode in ("nearest", 0):
        raise ValueError(
            "on a tensor, NEAREST shifts the image by half a pixel, which cannot be honoured; use "
            "InterpolationMode.NEAREST_EXACT"
        )
    if not form.is_tensor and settings["antialias"] is False:
        doubts.append(
            f"{name} always antialiases a Pillow image, and so it does here; for antialias=False, "
            "put v2.ToImage() or PILToTensor() before it"
        )
    settings["antialias"] = not form.is_tensor or settings["antialias"] is True


def _fill_in_levels(fill: Any, form: Form) -> dict[str, Any]:
    tensor = "torchvision.Image" if form.is_tv_image else "torch.Tensor"
    by_type = {_type_name(key): value for key, value in _as_mapping(fill).items()}
    others = by_type.get("others")
    image = by_type.get(tensor if form.is_tensor else "PIL.Image", by_type.get("image", others))
    named = [by_type[key] or 0 for key in ("torchvision.Mask", "mask") if key in by_type]
    mask = named[0] if named else _mask_id(others)
    values = _checks.floats("fill", 0 if image is None else image)
    if len(values) not in (1, 3):
        raise ValueError(f"fill must have 1 or 3 values, not {quoted(image)}")
    if not form.is_within_levels(values):
        raise ValueError(
            f"fill={quoted(image)} cannot be honoured: it is beyond black or white here"
        )
    levels = list(map(int, values)) if form.dtype == "uint8" else _nearest_levels(values, form)
    return {"image": levels, "mask": mask}


def _as_mapping(fill: Any) -> Mapping[Any, Any]:
    return fill if isinstance(fill, Mapping) else {"others": fill}


def _type_name(key: Any) -> Any:
    """torchvision looks a fill up by an input's exact type, and three types are called Image."""
    return f"{key.__module__.partition('.')[0]}.{key.__name__}" if isinstance(key, type) else key


def _mask_id(fill: Any) -> int | None:
    """What a fill for all inputs makes of a mask; None for one that no mask can take."""
    values = set(_checks.floats("fill", 0 if fill is None else fill))
    return int(min(values)) if len(values) == 1 and min(values) >= 0 else None


def _nearest_levels(values: Any, form: Form) -> list[int]:
    return [min(max(round(level), 0), 255) for level in form.to_levels(values)]


def _weights_preset(theirs: Any, form: Form) -> list[Any]:
    """The steps of what `weights.transforms()` returns, in torchvision's own classes."""
    v1 = sys.modules["torchvision.transforms"]
    steps, antialias = [], getattr(theirs, "antialias", True) or not form.is_tensor
    if getattr(theirs, "resize_size", None):
        steps.append(v1.Resize(theirs.resize_size, theirs.interpolation, antialias=antialias))
    if hasattr(theirs, "crop_size"):
        steps.append(v1.CenterCrop(theirs.crop_size))
    steps.append(
        v1.ConvertImageDtype(sys.modules["torch"].float32) if form.is_tensor else v1.ToTensor()
    )
    if hasattr(theirs, "mean"):
        steps.append(v1.Normalize(theirs.mean, theirs.std))
    return steps


def _lambda(theirs: Any, form: Form) -> list[Any]:
    if getattr(theirs, "types", (object,)) != (object,):
        raise ValueError("it applies to some types only")
    return [theirs.lambd]


#: Classes that stand for a list of transforms.
PRESETS: dict[str, Callable[[Any, Form], list[Any]]] = {
    "Lambda": _lambda,
    "Sequential": lambda theirs, form: list(theirs),
    "ModuleList": lambda theirs, form: list(theirs),
    "ImageClassification": _weights_preset,
    "SemanticSegmentation": _weights_preset,
    "ObjectDetection": _weights_preset,
}
