"""Folders of images for the training examples, with simple shapes. Needs Pillow."""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SHAPES = {
    "cross": lambda x, y: (np.minimum(x, y) < 0.3) & (np.maximum(x, y) < 1),
    "disc": lambda x, y: np.hypot(x, y) < 1,
    "square": lambda x, y: np.maximum(x, y) < 1,
}


def draw_shapes(folder: Path, per_class: int = 400, masks: Path | None = None) -> Path:
    """Write `folder/CLASS/NUMBER.jpg`, with the shapes in random places, sizes and colours.

    With `masks`, also write `masks/CLASS/NUMBER.png`, which is 1 on the shape and 0 elsewhere.
    """
    rng = np.random.default_rng(0)
    for name, covers in SHAPES.items():
        (folder / name).mkdir(parents=True)
        for number in range(per_class):
            side = rng.integers(48, 80)
            y, x = np.mgrid[:side, :side] / side - rng.uniform(0.42, 0.58, (2, 1, 1))
            radius = rng.uniform(0.2, 0.32)
            pixels = rng.integers(0, 70, (side, side, 3), dtype=np.uint8)
            shape = covers(abs(x) / radius, abs(y) / radius)
            pixels[shape] = rng.integers(140, 256, 3)
            Image.fromarray(pixels).save(folder / name / f"{number}.jpg")
            if masks:
                (masks / name).mkdir(parents=True, exist_ok=True)
                Image.fromarray(shape.astype(np.uint8)).save(masks / name / f"{number}.png")
    return folder


def draw_scenes(folder: Path, count: int) -> tuple[Path, Path]:
    """Write pictures of red triangles and blue squares. Returns their folder and COCO file."""
    rng, images, annotations = np.random.default_rng(0), [], []
    kinds = {3: ("triangle", (230, 60, 60)), 4: ("square", (60, 120, 240))}
    (folder / "scenes").mkdir(parents=True)
    for number in range(count):
        image = Image.fromarray(rng.integers(0, 70, (64, 64, 3), dtype=np.uint8))
        for centre in rng.permutation([[17, 17], [47, 17], [17, 47], [47, 47]])[:2]:
            sides = int(rng.choice(list(kinds)))
            angles = rng.uniform(0, np.pi) + np.arange(sides) * 2 * np.pi / sides
            arms = rng.uniform(10, 14) * np.c_[np.cos(angles), np.sin(angles)]
            corners = (centre + rng.uniform(-3, 3, 2) + arms).round(2)
            # Pillow counts from the middle of a pixel, and COCO from its corner.
            ImageDraw.Draw(image).polygon((corners - 0.5).ravel().tolist(), kinds[sides][1])
            box = [*corners.min(0), *np.ptp(corners, axis=0)]
            ids = {"id": len(annotations) + 1, "image_id": number, "category_id": sides}
            shape = {"bbox": box, "segmentation": [corners.ravel().tolist()]}
            annotations.append(ids | shape | {"area": box[2] * box[3] / 2, "iscrowd": 0})
        image.save(folder / "scenes" / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png", "width": 64, "height": 64})
    categories = [{"id": sides, "name": name} for sides, (name, _) in kinds.items()]
    coco = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    (folder / "scenes.json").write_text(json.dumps(coco))
    return folder / "scenes", folder / "scenes.json"
