"""Small COCO datasets with polygons, run lengths and key points, and pycocotools' view of them."""

import json
import warnings

import numpy as np
import pytest
from PIL import Image

coco_mask = pytest.importorskip("pycocotools.mask")
COCO = pytest.importorskip("pycocotools.coco").COCO
COCOeval = pytest.importorskip("pycocotools.cocoeval").COCOeval

POINT_NAMES = ["nose", "left_eye", "right_eye"]
CATEGORIES = {3: "cat", 17: "dog", 90: "owl"}


def polygon(rng, centre, radius, corners=9):
    """A star with uneven arms, in hundredths of a pixel."""
    angles = np.sort(rng.uniform(0, 2 * np.pi, corners))
    arms = radius * rng.uniform(0.5, 1, (corners, 1))
    return (centre + arms * np.c_[np.cos(angles), np.sin(angles)]).round(2)


def drawn(segmentation, height, width):
    """The mask that pycocotools makes of any `segmentation`."""
    if isinstance(segmentation, list):
        runs = coco_mask.merge(coco_mask.frPyObjects(segmentation, height, width))
    elif isinstance(segmentation["counts"], list):
        runs = coco_mask.frPyObjects(segmentation, height, width)
    else:
        runs = segmentation
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        return coco_mask.decode(runs)


def run_lengths(mask, is_compressed):
    if is_compressed:
        counts = coco_mask.encode(np.asfortranarray(mask))["counts"].decode()
    else:
        changes = np.flatnonzero(np.diff(mask.ravel("F"), prepend=0))
        counts = np.diff([0, *changes, mask.size]).tolist()
    return {"size": list(mask.shape), "counts": counts}


def overlap(a, b):
    union = np.sum((a > 0) | (b > 0))
    return np.sum((a > 0) & (b > 0)) / union if union else 1.0


def annotation(rng, number, height, width):
    """Of every four, two are run lengths, the third is a polygon, and the fourth is two."""
    radius = rng.uniform(0.15, 0.3) * min(height, width)
    centre = rng.uniform(radius, np.array([width, height]) - radius)
    parts = [polygon(rng, centre, radius) for _ in range(1 + (number % 4 == 3))]
    low, high = np.vstack(parts).min(0), np.vstack(parts).max(0)
    segmentation = [part.ravel().tolist() for part in parts]
    mask = drawn(segmentation, height, width)
    points = np.c_[rng.uniform(low, high, (3, 2)).round(1), rng.choice([0, 1, 2, 2], 3)]
    points[points[:, 2] == 0] = 0
    return {
        "category_id": int(rng.choice(list(CATEGORIES))),
        "bbox": np.r_[low, high - low].round(2).tolist(),
        "area": int(mask.sum()),
        "iscrowd": int(number % 4 == 0),
        "segmentation": run_lengths(mask, number % 4) if number % 4 < 2 else segmentation,
        "keypoints": points.ravel().tolist(),
        "num_keypoints": int((points[:, 2] > 0).sum()),
    }


def make_coco(folder, sizes=((90, 120), (130, 80), (64, 64)), counts=(6, 5, 0), seed=0):
    """Writes `folder/images` and `folder/coco.json`, and returns the content of that file."""
    rng, images, annotations = np.random.default_rng(seed), [], []
    (folder / "images").mkdir(parents=True)
    for number, ((height, width), count) in enumerate(zip(sizes, counts, strict=True)):
        name, image_id = f"{number}.png", 700 - 13 * number
        pixels = rng.integers(1, 256, (height, width, 3), np.uint8)
        Image.fromarray(pixels).save(folder / "images" / name)
        images.append({"id": image_id, "file_name": name, "height": height, "width": width})
        for at in range(count):
            ids = {"id": len(annotations) + 1, "image_id": image_id}
            annotations.append(ids | annotation(rng, at, height, width))
    categories = [{"id": id, "name": it, "keypoints": POINT_NAMES} for id, it in CATEGORIES.items()]
    coco = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    (folder / "coco.json").write_text(json.dumps(coco))
    return coco


def annotations_of(coco, image_id):
    return [it for it in coco["annotations"] if it["image_id"] == image_id]


def masks_of(coco, image_id):
    (image,) = (it for it in coco["images"] if it["id"] == image_id)
    sides = image["height"], image["width"]
    masks = [drawn(it["segmentation"], *sides) for it in annotations_of(coco, image_id)]
    return np.array(masks, np.uint8).reshape(-1, *sides)


def points_of(coco, image_id):
    points = [it["keypoints"] for it in annotations_of(coco, image_id)]
    return np.array(points, np.float32).reshape(-1, len(coco["categories"][0]["keypoints"]), 3)
