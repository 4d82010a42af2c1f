"""What wrappers do to a Pillow image: convert it to RGB, and to an array and back."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from ..transforms._base import Transform
from ..transforms._color import RGB
from ..transforms._output import Form
from .translating import require_levels


def convert_to_rgb(image: Any) -> Any:
    """Stands for this call of a wrapper's."""
    return image.convert("RGB")


def translate(theirs: Any, form: Form, doubts: list[str]) -> Transform | Form | None:
    if theirs is convert_to_rgb:
        return RGB()
    to_array = theirs is np.array or theirs is np.asarray
    if not (to_array or theirs is getattr(sys.modules.get("PIL.Image"), "fromarray", None)):
        return None
    require_levels(form)
    if not form.is_rgb:
        raise ValueError("the image may be grey, and then its array has no axis for channels")
    return replace(form, is_array=to_array)
