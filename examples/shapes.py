"""A folder of images for the training examples: discs, squares and crosses. Needs Pillow."""

from pathlib import Path

import numpy as np
from PIL import Image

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
