"""torchvision's transforms, v1 and v2, as ours, and the way to call v2's others."""

import functools
import random
import sys
from typing import Any

import numpy as np

from ...transforms._base import CLASSES, Transform
from ...transforms._boxes import to_corners
from ...transforms._output import Form
from ...transforms._scene import Scene, sides_of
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
    of_classes = "masks" if scene.box_masks is None else "class_masks"
    if scene.masks:
        target[of_classes] = list(map(tv_tensors.Mask, scene.masks.values()))
    if scene.box_masks is not None:
        target["masks"] = tv_tensors.Mask(scene.box_masks)
    if scene.boxes is not None:
        size = sides_of(image)
        target["boxes"] = tv_tensors.BoundingBoxes(scene.boxes, format="XYXY", canvas_size=size)
        target["labels"] = sys.modules["torch"].arange(len(scene.boxes))
    if len(scene.points):
        places = scene.with_markers(size)
        parts = {"keypoints": places[:-3].reshape(len(scene.boxes), -1, 2), "markers": places[-3:]}
        target |= {key: tv_tensors.KeyPoints(it, canvas_size=size) for key, it in parts.items()}
    image, target = step(image, target)
    planes = [*target.get(of_classes, ()), *(() if scene.box_masks is None else target["masks"])]
    boxes, points = target.get("boxes"), None
    if boxes is not None:
        boxes = to_corners(boxes.numpy(), boxes.format.value.lower())
    if len(scene.points):
        places = np.vstack([target[key].numpy().reshape(-1, 2) for key in parts])
        points = scene.marked_points(places, sides_of(image))
    return scene.moved(image, None, planes, boxes, target.get("labels"), points)
