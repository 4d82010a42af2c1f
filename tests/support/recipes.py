"""Running a recipe in a loader and in torchvision, on the same image."""

import numpy as np
import torch
from PIL import Image

import fastrec

from .loading import dataset_of, encoded

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
#: Of `scene`: a red and a green rectangle, whose class ids are 1 and 2.
BOXES = np.array([[10, 8, 40, 36], [48, 30, 76, 60]])


def one_image(folder, pixels):
    return dataset_of(folder / "image.tfrecord", [{"image": encoded(pixels), "label": 0}])


def scene(folder):
    """A dataset of one image, with a mask and boxes."""
    mask = np.zeros((64, 80), np.uint8)
    for label, (left, top, right, bottom) in enumerate(BOXES, 1):
        mask[top:bottom, left:right] = label
    record = {
        "image/encoded": encoded(np.uint8([[0, 0, 0], [255, 0, 0], [0, 255, 0]])[mask]),
        "image/segmentation/class/encoded": encoded(mask),
        "image/object/class/label": [1, 2],
    }
    corners = (BOXES / (80, 64, 80, 64)).T
    for name, column in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True):
        record[f"image/object/bbox/{name}"] = column
    return dataset_of(folder / "scene.tfrecord", [record])


def samples(ds, recipe, count=1):
    """`count` draws of the first record."""
    loader = fastrec.Loader(ds, count, sampler=[0] * count, transform=recipe, collate_fn=list)
    return next(iter(loader))


def our_images(ds, recipe, count=1):
    return [sample["image"] for sample in samples(ds, recipe, count)]


def their_images(pixels, recipe, count=1):
    torch.manual_seed(0)
    picture = Image.fromarray(pixels)
    return [np.atleast_3d(np.asarray(recipe(picture))) for _ in range(count)]


def distance(ours, theirs):
    """The mean absolute difference."""
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return np.abs(ours.astype(float) - theirs).mean()


def described(recipe):
    """A test's id."""
    version = "v2" if ".v2." in type(recipe).__module__ else "v1"
    return f"{version}.{type(recipe).__name__}"
