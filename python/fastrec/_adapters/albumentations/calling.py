"""Calling a transform of Albumentations in Python."""

import copy
import random
import sys
import threading
from typing import Any

import numpy as np

from ..._text import quoted
from ...transforms._scene import Scene, is_pillow, sides_of
from ..translating import Refused, derives_from


def is_albumentations(step: Any) -> bool:
    bases = ("transforms_interface.BasicTransform", "composition.BaseCompose")
    return derives_from(step, *(f"albumentations.core.{it}" for it in bases))


def mover_for(step: Any) -> "_Mover | None":
    return _Mover(step) if is_albumentations(step) else None


class _Mover:
    """A transform has generators of its own, which forked workers would all run alike, and keeps
    each call's draws in itself. So each thread has a copy, which is seeded for each sample.
    """

    def __init__(self, step: Any) -> None:
        self._step, self._local = step, threading.local()
        # Only the outermost Compose converts boxes. All else takes fractions of the sides.
        is_outermost = hasattr(step, "strict") and getattr(step, "main_compose", False)
        processor = step.processors.get("bboxes") if is_outermost else None
        self._box_params, self._is_outermost = processor and processor.params, is_outermost

    def __call__(self, scene: Scene, rng: random.Random) -> Scene:
        if not hasattr(self._local, "step"):
            self._local.step = copy.deepcopy(self._step)
        if len(scene.points) and self._is_outermost:
            # The scene itself hides the points that leave the image.
            tools = sys.modules["albumentations.core.keypoints_utils"]
            params = tools.KeypointParams("xy", remove_invisible=False)
            self._local.step.processors["keypoints"] = tools.KeypointsProcessor(params)
        self._local.step.set_random_seed(rng.getrandbits(32))
        image = np.array(scene.image) if is_pillow(scene.image) else scene.image
        given = {"image": image, **self._boxes(scene, image)}
        if planes := scene.planes():
            given["masks"] = np.stack(planes)
        if len(scene.points):
            # Albumentations counts from a pixel's middle. Each point carries its number last.
            places = scene.with_markers(sides_of(image)) - 0.5
            unused = np.zeros((len(places), 0 if self._is_outermost else 3))
            given["keypoints"] = np.float32(np.column_stack([places, unused, range(len(places))]))
        made = self._local.step(**given)
        image, masks = made["image"], made.get("masks", ())
        if scene.boxes is None:
            return scene.moved(image, None, masks, None, None)
        table = np.asarray(made["bboxes"], np.float32).reshape(-1, 5)
        boxes = table[:, :4] if self._box_params else table[:, :4].clip(0, 1) * _sides(image)
        is_left = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        points = None
        if len(scene.points):
            moved, places = np.asarray(made["keypoints"]), np.full_like(places, np.nan)
            if len(moved) > len(places):
                raise Refused("it repeats key points in its border; give it a constant border")
            places[moved[:, -1].astype(int)] = moved[:, :2] + 0.5
            points = scene.marked_points(places, sides_of(image))
        return scene.moved(image, None, masks, boxes[is_left], table[is_left, 4], points)

    def _boxes(self, scene: Scene, image: Any) -> dict[str, Any]:
        """Each box carries its own number in a fifth column."""
        params = self._box_params
        if params and params.format != "pascal_voc" and scene.boxes is not None:
            raise Refused(
                f"its bbox_params have the format {quoted(params.format)}, but a dataset's boxes "
                "are 'pascal_voc'"
            )
        boxes = np.empty((0, 4)) if scene.boxes is None else scene.boxes
        rows = np.arange(len(boxes))
        table = np.column_stack([boxes if params else boxes / _sides(image), rows])
        labels = dict.fromkeys(params.label_fields or (), rows) if params else {}
        has_any = params or scene.boxes is not None
        return {"bboxes": table.astype(np.float32), **labels} if has_any else {}


def _sides(image: Any) -> Any:
    """The width, the height, and both again. A tensor has its channels first."""
    return np.array(sides_of(image)[::-1] * 2, np.float32)
