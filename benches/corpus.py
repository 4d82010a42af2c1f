"""A folder of JPEGs, made from the photographs that scikit-image ships."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "immunohistochemistry", "rocket")
TILE = 250


def build_corpus(
    folder: Path, count: int, size: tuple[int, int], progressive_every: int | None = None
) -> Path:
    """Write `count` different mosaics. Tiles, unlike enlargements, keep a photograph's detail."""
    rng = np.random.default_rng(0)
    sources = [getattr(data, name)() for name in PHOTOGRAPHS]
    for index in range(count):
        source = sources[index % len(sources)]
        mosaic = Image.new("RGB", size)
        for top in range(0, size[1], TILE):
            for left in range(0, size[0], TILE):
                y, x = (rng.integers(side - TILE) for side in source.shape[:2])
                mosaic.paste(Image.fromarray(source[y : y + TILE, x : x + TILE]), (left, top))
        path = folder / PHOTOGRAPHS[index % len(sources)] / f"{index:05}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        mosaic.save(
            path,
            quality=int(rng.integers(85, 97)),
            subsampling="4:2:0" if index % 4 == 0 else "4:4:4",
            progressive=bool(progressive_every and index % progressive_every == 0),
        )
    return folder
