"""An image with its masks and boxes, between two steps of a recipe that runs partly in Python."""

import dataclasses
import functools
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._output import Form


@dataclasses.dataclass(frozen=True)
class Scene:
    image: Any
    #: That of the engine's array. With None, `image` is whatever a Python step has returned.
    form: Form | None
    masks: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    boxes: Any = None
    #: The features that have an item for each box.
    of_boxes: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def is_annotated(self) -> bool:
        return bool(self.masks) or self.boxes is not None

    def as_library(self) -> Any:
        """The image as torchvision would hold it here: a Pillow image, a tensor or an array."""
        form = self.form
        if form is not None and form.is_tensor:
            tensor = sys.modules["torch"].from_numpy(self.image)
            if form.is_tv_image:
                return sys.modules["torchvision.tv_tensors"].Image(tensor)
            return tensor
        if form is None or not form.is_pillow:
            return self.image
        from PIL import Image

        height, width, channels = self.image.shape
        return Image.frombytes("RGB" if channels == 3 else "L", (width, height), self.image.data)

    def form_of_levels(self) -> Form | None:
        """The image's form, if it is one of 8-bit grey or RGB, which the engine can take back."""
        image = self.image
        if self.form is not None:
            return self.form if self.form.dtype == "uint8" else None
        if is_pillow(image):
            return _form("pillow", len(image.mode)) if image.mode in ("L", "RGB") else None
        if getattr(image, "ndim", 0) != 3 or not str(image.dtype).endswith("uint8"):
            return None
        if isinstance(image, np.ndarray):
            return _form("array", image.shape[2])
        if is_tensor(image) and image.is_cpu:
            return _form("tv_image" if type(image).__name__ == "Image" else "tensor", len(image))
        return None

    def levels(self, form: Form) -> NDArray[np.uint8]:
        """The image of that form as contiguous `(height, width, channels)`."""
        if self.form is None and form.is_pillow:
            width, height = self.image.size
            return np.frombuffer(self.image.tobytes(), np.uint8).reshape(height, width, -1)
        array = np.asarray(self.image)
        return np.ascontiguousarray(array.transpose(1, 2, 0) if form.channels_first else array)

    def moved(self, image: Any, form: Form | None, masks: Any, boxes: Any, rows: Any) -> "Scene":
        """The scene after a step. `rows` says which of the former boxes each of `boxes` is."""
        masks = dict(zip(self.masks, map(np.asarray, masks), strict=True))
        if self.boxes is None:
            return Scene(image, form, masks)
        rows = np.asarray(rows, np.int64)

        def kept(items: Any) -> Any:
            if len(items) != len(self.boxes):
                return items
            return items[rows] if isinstance(items, np.ndarray) else [items[at] for at in rows]

        of_boxes = {name: kept(items) for name, items in self.of_boxes.items()}
        return Scene(image, form, masks, np.asarray(boxes, np.float32).reshape(-1, 4), of_boxes)


def is_pillow(value: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


@functools.cache
def _form(kind: str, channels: int) -> Form | None:
    in_torch = kind in ("tensor", "tv_image")
    form = Form(
        channels_first=in_torch,
        is_tensor=in_torch,
        is_tv_image=kind == "tv_image",
        is_array=kind == "array",
        is_rgb=channels == 3,
    )
    return form if channels in (1, 3) else None
