"""Folders of JPEGs: mosaics of the photographs that scikit-image ships, and copies of any."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from fastrec._bench.files import jpeg_frame, list_images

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


def distinct_jpegs(images: Path, count: int) -> Iterator[bytes]:
    """Repeats the JPEGs of `images`. Each copy has a comment of its own, so that nothing which a
    loader remembers of one file's content serves another."""
    contents = (Path(path).read_bytes() for path in list_images(images))
    jpegs = (content for content in contents if jpeg_frame(content).channels in (1, 3))
    for number, content in zip(range(count), itertools.cycle(jpegs)):
        # JFIF's segment must stay first.
        at = 4 + int.from_bytes(content[4:6])
        yield content[:at] + b"\xff\xfe\x00\x0a%08d" % number + content[at:]


def distinct_copies(images: Path, folder: Path, count: int) -> list[str]:
    folder.mkdir()
    for number, content in enumerate(distinct_jpegs(images, count)):
        (folder / f"{number:08}.jpg").write_bytes(content)
    return list_images(folder)
