"""torchvision's transforms, v1 and v2, as ours, and the way to call v2's others."""

import functools
import random
import sys
from typing import Any

from ...transforms._base import CLASSES, Transform
from ...transforms._output import Form
from ...transforms._scene import Scene, is_pillow
from ..translating import derives_from
from .conversions import CONVERSIONS
from .settings import PRESETS, as_ours


def translate(theirs: Any, form: Form, doubts: list[str]) -> Transform | Form | None:
    name = type(theirs).__name__
    # The containers and the identity of `torch.nn` are used in recipes too.
    is_theirs = type(theirs).__module__.startswith(("torchvision.transforms.", "torch.nn.modules."))
    if not (is_theirs and (name in CLASSES or name in CONVERSIONS or name in PRESETS)):
        return None
    if any(hasattr(type(theirs), attribute) for attribute in vars(theirs)):
        raise ValueError("it has a method or a table of its own")
    return CONVERSIONS.get(name, as_ours)(theirs, form, doubts)


def mover_for(step: Any) -> Any:
    is_v2 = derives_from(step, "torchvision.transforms.v2._transform.Transform")
    return functools.partial(_call, step) if is_v2 else None


def _call(step: Any, scene: Scene, rng: random.Random) -> Scene:
    """The target has the keys of torchvision's own datasets. A box's label is its number."""
    image = scene.as_library()
    if not scene.is_annotated:
        return Scene(step(image), None)
    tv_tensors, target = sys.modules["torchvision.tv_tensors"], {}
    if scene.masks:
        target["masks"] = list(map(tv_tensors.Mask, scene.masks.values()))
    if scene.boxes is not None:
        size = image.size[::-1] if is_pillow(image) else image.shape[-2:]
        target["boxes"] = tv_tensors.BoundingBoxes(scene.boxes, format="XYXY", canvas_size=size)
        target["labels"] = sys.modules["torch"].arange(len(scene.boxes))
    image, target = step(image, target)
    masks, boxes, rows = target.get("masks", ()), target.get("boxes"), target.get("labels")
    return scene.moved(image, None, masks, boxes, rows)
