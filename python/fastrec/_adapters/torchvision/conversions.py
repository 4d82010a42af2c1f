"""What torchvision's conversions make of an image's form."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..._text import quoted
from ...transforms._output import Form, after_normalize, dtype_name, statistics
from ..translating import Refused

_ADD_TO_IMAGE = "put v2.ToImage() or PILToTensor() before it"


def is_v2(theirs: Any) -> bool:
    return ".v2." in type(theirs).__module__


def to_image(theirs: Any, form: Form, doubts: list[str]) -> Form:
    if form.is_tensor and not is_v2(theirs):
        raise Refused("it takes a Pillow image, but the image is a tensor already")
    is_tv_image = form.is_tv_image or type(theirs).__name__ == "ToImage"
    return replace(form.as_tensor(), is_tv_image=is_tv_image)


def to_pure_tensor(theirs: Any, form: Form, doubts: list[str]) -> Form:
    return replace(form, is_tv_image=False)


def to_tensor(theirs: Any, form: Form, doubts: list[str]) -> Form:
    tensor = to_image(theirs, form, doubts)
    if form.is_tensor:
        doubts.append(
            "ToTensor does nothing to a tensor; use v2.ToDtype(torch.float32, scale=True)"
        )
        return tensor
    return tensor if form.normalized_by else with_dtype(tensor, "float32", scale=True)


def to_pil_image(theirs: Any, form: Form, doubts: list[str]) -> Form:
    if theirs.mode not in (None, "RGB"):
        raise ValueError(f"mode={quoted(theirs.mode)} cannot be honoured")
    levels = with_dtype(form, "uint8", scale=True)
    return replace(levels, channels_first=False, is_tensor=False, is_tv_image=False, is_array=False)


def convert_image_dtype(theirs: Any, form: Form, doubts: list[str]) -> Form:
    if _is_pillows(form) and not is_v2(theirs):
        raise Refused(f"it takes a tensor; {_ADD_TO_IMAGE}")
    return _cast(theirs, theirs.dtype, True, form, doubts)


def to_dtype(theirs: Any, form: Form, doubts: list[str]) -> Form:
    if not isinstance(theirs.dtype, Mapping):
        return _cast(theirs, theirs.dtype, theirs.scale, form, doubts)
    by_name = {getattr(key, "__name__", key): dtype for key, dtype in theirs.dtype.items()}

    def chosen(*names: str) -> str | None:
        dtype = next((by_name[name] for name in (*names, "others") if name in by_name), None)
        return None if dtype is None else dtype_name(dtype)

    form = replace(
        form,
        mask_dtype=chosen("Mask") or form.mask_dtype,
        box_dtype=chosen("BoundingBoxes") or form.box_dtype,
    )
    image = chosen("Tensor" if form.is_tensor and not form.is_tv_image else "Image")
    return form if image is None else _cast(theirs, image, theirs.scale, form, doubts)


def normalize(theirs: Any, form: Form, doubts: list[str]) -> Form:
    if form.normalized_by == "fastrec":
        raise Refused(after_normalize(theirs))
    if form.dtype == "uint8":
        raise Refused(
            "it takes a tensor of floats; put v2.ToImage() and v2.ToDtype(torch.float32, "
            "scale=True) before it, or ToTensor()"
        )
    mean, std = statistics(np.ravel(theirs.mean), np.ravel(theirs.std))
    return replace(
        form,
        mean=tuple(np.multiply(mean, form.std) + form.mean),
        std=tuple(np.multiply(std, form.std)),
        normalized_by="torchvision",
    )


def convert_box_format(theirs: Any, form: Form, doubts: list[str]) -> Form:
    wanted = str(getattr(theirs.format, "value", theirs.format)).upper()
    if wanted not in ("XYXY", "XYWH", "CXCYWH"):
        raise Refused(f"format={wanted} cannot be honoured: boxes are upright")
    return replace(form, box_format=wanted.lower())


def sanitize_keypoints(theirs: Any, form: Form, doubts: list[str]) -> Form:
    raise Refused(
        "it would drop an object's key points and keep its box; leave it out, since a point "
        "outside the image gets the visibility 0"
    )


def unchanged(theirs: Any, form: Form, doubts: list[str]) -> Form:
    return form


def with_dtype(form: Form, dtype: str, scale: bool) -> Form:
    if dtype not in ("uint8", "float16", "bfloat16", "float32"):
        raise ValueError(
            f"dtype={dtype} cannot be honoured: images are uint8, float16, bfloat16 or float32"
        )
    if form.dtype == "uint8" and dtype != "uint8":
        return replace(form, dtype=dtype, divisor=255.0 if scale else 1.0)
    if form.dtype != "uint8" and dtype == "uint8":
        if form.normalized_by or scale != (form.divisor == 255):
            raise ValueError("these floats do not go back to uint8 as the levels that they were")
        return replace(form, dtype=dtype, divisor=1.0)
    return replace(form, dtype=dtype)


def _is_pillows(form: Form) -> bool:
    return not (form.is_tensor or form.channels_first or form.normalized_by)


def _cast(theirs: Any, dtype: Any, scale: bool, form: Form, doubts: list[str]) -> Form:
    if not _is_pillows(form):
        return with_dtype(form, dtype_name(dtype), bool(scale))
    if dtype_name(dtype) != "uint8":
        name = type(theirs).__name__
        doubts.append(f"{name} does nothing to a Pillow image, nor here; {_ADD_TO_IMAGE}")
    return form


CONVERSIONS: dict[str, Callable[[Any, Form, list[str]], Form]] = {
    "ToImage": to_image,
    "PILToTensor": to_image,
    "ToTensor": to_tensor,
    "ToPILImage": to_pil_image,
    "ConvertImageDtype": convert_image_dtype,
    "ToDtype": to_dtype,
    "Normalize": normalize,
    "ConvertBoundingBoxFormat": convert_box_format,
    "ToPureTensor": to_pure_tensor,
    "Identity": unchanged,
    "SanitizeKeyPoints": sanitize_keypoints,
    # Boxes and key points never lie outside the image.
    "ClampKeyPoints": unchanged,
    "ClampBoundingBoxes": unchanged,
}
