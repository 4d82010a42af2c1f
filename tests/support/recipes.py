"""Running a recipe in a loader and in its own library, on the same image."""

import random

import numpy as np
import torch
from PIL import Image

import fastrec

from .loading import dataset_of, encoded, photo

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
#: Of `scene`: a red and a green rectangle, whose class ids are 1 and 2.
BOXES = np.array([[10, 8, 40, 36], [48, 30, 76, 60]])
#: The image that distributions are compared on.
SMALL = np.ascontiguousarray(photo(0, 200, 280)[::7, ::7])
DRAWS = 500
#: Kolmogorov and Smirnov's bound on the gap between two samples, at p = 1e-5.
LARGEST_GAP = 2.47 * np.sqrt(2 / DRAWS)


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


def seed_all(seed):
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def their_images(pixels, recipe, count=1):
    seed_all(0)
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


def traits(image):
    """Numbers that the parameters of a transform decide: size, colours, contrast and position."""
    # A tensor has its channels first, and floats that are about a sixtieth of the levels.
    image = image.astype(np.float32) if len(image) > 3 else 60.0 * image.transpose(1, 2, 0)
    height, width, _ = image.shape
    grey = image.mean(axis=2)
    top, left = grey[: (height + 1) // 2], grey[:, : (width + 1) // 2]
    quarter = top[:, : (width + 1) // 2]
    edges = np.abs(np.diff(grey)).mean()
    colours = image.mean(axis=(0, 1))
    return height, width, *colours, grey.std(), 4 * edges, top.mean(), left.mean(), quarter.mean()


def gap(ours, theirs, slack=0.75):
    """The largest gap between the distributions of any column, if values may be off by `slack`."""

    def lead(first, second):
        below = np.searchsorted(np.sort(second), np.sort(first) + slack, "right") / len(second)
        return (np.arange(1, len(first) + 1) / len(first) - below).max()

    columns = zip(np.transpose(ours), np.transpose(theirs), strict=True)
    return max(max(lead(a, b), lead(b, a)) for a, b in columns)


def gap_between(ds, ours, theirs):
    drawn = our_images(ds, ours, DRAWS), their_images(SMALL, theirs, DRAWS)
    return gap(*([traits(image) for image in images] for images in drawn))


def outcome_distance(ds, pixels, ours, theirs, count=12):
    """How far the furthest outcome of either recipe is from the nearest of the other."""
    drawn = our_images(ds, ours, count), their_images(pixels, theirs, count)
    first, second = ({it.tobytes(): it for it in images}.values() for images in drawn)
    table = np.array(
        [[distance(a, b) if a.shape == b.shape else np.inf for b in second] for a in first]
    )
    return max(table.min(axis=0).max(), table.min(axis=1).max())


def python_steps(recipe):
    """The names of the steps that do not run natively."""
    lines = [line.partition(":") for line in fastrec.transforms.explain(recipe)]
    assert lines
    return [name.split(", ")[-1] for name, _, how in lines if how != " native"]
