"""An image with its masks and boxes, between two steps of a recipe that runs partly in Python."""

import dataclasses
import functools
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._tensors import no_bfloat16, tensor_of
from ._boxes import areas_of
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
    #: For each key point, the one that it becomes in a mirror.
    flips: Sequence[int] = ()

    @property
    def box_masks(self) -> Any:
        """One plane for each box, or None."""
        masks = self.of_boxes.get("box_masks")
        return masks if getattr(masks, "ndim", 0) == 3 else None

    @property
    def points(self) -> Any:
        """The x, y and visibility of all the objects' key points, in one list."""
        points: Any = self.of_boxes.get("box_keypoints")
        return (
            np.reshape(points, (-1, 3))
            if getattr(points, "ndim", 0) == 3
            else np.empty((0, 3), np.float32)
        )

    def planes(self) -> list[Any]:
        """The masks, and then those of the objects."""
        return [*self.masks.values(), *([] if self.box_masks is None else self.box_masks)]

    def with_markers(self, sides: tuple[int, int]) -> NDArray[np.float32]:
        """The places of the key points, and of three more that show whether a step mirrors."""
        markers = np.array([[0.4, 0.4], [0.6, 0.4], [0.4, 0.6]]) * sides[::-1]
        return np.vstack([self.points[:, :2], markers]).astype(np.float32)

    def marked_points(self, places: Any, sides: tuple[int, int]) -> tuple[Any, bool]:
        """What `moved` takes, from where a step has put the points of `with_markers`."""
        (x, y), (right, down) = places[-2:] - places[-3]
        is_inside = ((places[:-3] >= -1) & (places[:-3] <= sides[::-1])).all(axis=1)
        is_known = is_inside & (self.points[:, 2] > 0)
        points = np.column_stack([places[:-3].clip(0), self.points[:, 2]])
        return np.where(is_known[:, None], points, 0), bool(x * down < y * right)

    @property
    def is_annotated(self) -> bool:
        return bool(self.masks) or self.boxes is not None

    def as_library(self) -> Any:
        """The image as torchvision would hold it here: a Pillow image, a tensor or an array."""
        form = self.form
        if form is not None and form.is_tensor:
            tensor = tensor_of(self.image)
            if form.is_tv_image:
                return sys.modules["torchvision.tv_tensors"].Image(tensor)
            return tensor
        if form is not None and form.dtype == "bfloat16":
            raise no_bfloat16()
        if form is None or not (form.is_pillow and self.form_of_levels()):
            return self.image
        from PIL import Image

        height, width, channels = self.image.shape
        return Image.frombytes("RGB" if channels == 3 else "L", (width, height), self.image.data)

    def form_of_levels(self) -> Form | None:
        """The image's form, if it is one of 8-bit grey or RGB, which the engine can take back."""
        image = self.image
        if self.form is not None:
            channels = image.shape[-3 if self.form.channels_first else -1]
            return self.form if image.dtype == np.uint8 and channels in (1, 3) else None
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

    def moved(
        self, image: Any, form: Form | None, planes: Any, boxes: Any, rows: Any, points: Any = None
    ) -> "Scene":
        """The scene after a step. `rows` says which of the former boxes each of `boxes` is.

        Args:
            planes: The moved `planes`. Those of the boxes that are dropped may be missing.
            points: The moved `points`, and whether they are mirrored.
        """
        planes = list(map(np.asarray, planes))
        masks = dict(zip(self.masks, planes[: len(self.masks)], strict=True))
        if self.boxes is None:
            return Scene(image, form, masks)
        rows = np.asarray(rows, np.int64)

        def kept(items: Any) -> Any:
            if len(items) != len(self.boxes):
                return items
            return items[rows] if isinstance(items, np.ndarray) else [items[at] for at in rows]

        of_boxes, boxes = dict(self.of_boxes), np.asarray(boxes, np.float32).reshape(-1, 4)
        if self.box_masks is not None:
            own = np.array(planes[len(masks) :], self.box_masks.dtype)
            of_boxes["box_masks"] = own.reshape(len(own), *sides_of(image, form))
        if len(self.points):
            moved = np.reshape(np.float32(points[0]), of_boxes["box_keypoints"].shape)
            swaps = points[1] and len(self.flips) == moved.shape[1]
            of_boxes["box_keypoints"] = moved[:, self.flips] if swaps else moved
        of_boxes = {name: kept(items) for name, items in of_boxes.items()}
        if len(of_boxes.get("box_areas", ())) == len(boxes) > 0:
            before = np.maximum(areas_of(self.boxes[rows]), 1e-9)
            of_boxes["box_areas"] = of_boxes["box_areas"] * areas_of(boxes) / before
        return Scene(image, form, masks, boxes, of_boxes, self.flips)


def sides_of(image: Any, form: Form | None = None) -> tuple[int, int]:
    """The height and the width."""
    if is_pillow(image):
        return image.height, image.width
    is_first = is_tensor(image) if form is None else form.channels_first
    height, width = image.shape[-2:] if is_first else image.shape[:2]
    return height, width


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
