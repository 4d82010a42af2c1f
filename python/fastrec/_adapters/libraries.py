"""The table of the libraries whose transforms run natively. None of them is ever imported."""

import random
from collections.abc import Callable
from typing import Any

from ..transforms._base import Transform
from ..transforms._output import Form
from ..transforms._scene import Scene
from . import albumentations, lightly, open_clip, pillow, timm, torchvision

#: Our transform for an object that is given images in some form, or for a conversion the new form.
#: It is None for a class that the translator does not know, and a `ValueError` for a setting that
#: it cannot honour. The list gains a message for each setting that the library itself passes over.
Translate = Callable[[Any, Form, list[str]], Transform | Form | None]

#: By the top package of a class, or of a function.
TRANSLATORS: dict[str, Translate] = {
    "albumentations": albumentations.translate,
    "fastrec": pillow.translate,
    "lightly": lightly.translate,
    "numpy": pillow.translate,
    "open_clip": open_clip.translate,
    "PIL": pillow.translate,
    "timm": timm.translate,
    "torch": torchvision.translate,
    "torchvision": torchvision.translate,
}

#: Calls a step in Python, and moves masks and boxes with the image.
Mover = Callable[[Scene, random.Random], Scene]


def package_of(step: Any) -> str:
    """An instance has the `__module__` of its class."""
    return str(getattr(step, "__module__", "")).partition(".")[0]


def mover_for(step: Any) -> Mover | None:
    """None unless the step derives from the base class of a library that moves masks and boxes."""
    return albumentations.mover_for(step) or torchvision.mover_for(step)


def has_hooks(step: Any) -> bool:
    """Whether it is a module of PyTorch's that does more than its `forward`."""
    return any(map(getattr(step, "__dict__", {}).get, ("_forward_hooks", "_forward_pre_hooks")))
