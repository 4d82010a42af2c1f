"""Calling a transform of Albumentations in Python."""

import copy
import random
import threading
from typing import Any

import numpy as np

from ..._text import quoted
from ...transforms._scene import Scene, is_pillow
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
        self._box_params = processor and processor.params

    def __call__(self, scene: Scene, rng: random.Random) -> Scene:
        if not hasattr(self._local, "step"):
            self._local.step = copy.deepcopy(self._step)
        self._local.step.set_random_seed(rng.getrandbits(32))
        image = np.array(scene.image) if is_pillow(scene.image) else scene.image
        given = {"image": image, **self._boxes(scene, image)}
        if scene.masks:
            given["masks"] = np.stack(list(scene.masks.values()))
        made = self._local.step(**given)
        image, masks = made["image"], made.get("masks", ())
        if scene.boxes is None:
            return scene.moved(image, None, masks, None, None)
        table = np.asarray(made["bboxes"], np.float32).reshape(-1, 5)
        boxes = table[:, :4] if self._box_params else table[:, :4].clip(0, 1) * _sides(image)
        is_left = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        return scene.moved(image, None, masks, boxes[is_left], table[is_left, 4])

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
    height, width = image.shape[:2] if isinstance(image, np.ndarray) else image.shape[-2:]
    return np.array([width, height] * 2, np.float32)
