"""How near a contender's pixels are to Pillow's full decoding and bilinear resizing."""

import io
import statistics
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .._example import decode_example
from .._records import Records
from .decoders import with_pillow

_REFERENCES = 16
#: What identical images score, in place of infinity.
_BEST = 99.0


def psnr(image: Any, reference: Any) -> float:
    error = float(np.mean((np.asarray(image, np.float32) - reference) ** 2))
    return min(_BEST, 10 * float(np.log10(255**2 / max(error, 1e-9))))


class Judge:
    """Contenders shuffle and name their images as they like, so each reference is compared with the
    image that looks most like it."""

    def __init__(self, paths: list[str], side: int) -> None:
        self._side = side
        self._references = []
        for path in paths[:: -(-len(paths) // _REFERENCES)]:
            try:
                self._references.append(np.asarray(with_pillow(path, side, reduced=False)))
            except (OSError, ValueError):  # fastrec reads some files that Pillow does not.
                continue

    def __call__(self, images: Iterable[Any]) -> float | None:
        """The median PSNR, or None if no image has the size that was asked for."""
        if not self._references:
            return None
        wanted = np.stack([self._thumbnail(it) for it in self._references])
        nearest, distances = dict[int, Any](), np.full(len(wanted), np.inf)
        for image in filter(lambda it: it is not None, map(self._pixels, images)):
            own = np.abs(wanted - self._thumbnail(image)).sum(axis=1)
            nearest |= dict.fromkeys(np.flatnonzero(own < distances).tolist(), image)
            distances = np.minimum(distances, own)
        scores = [psnr(image, self._references[at]) for at, image in nearest.items()]
        return statistics.median(scores) if scores else None

    def _thumbnail(self, image: Any) -> Any:
        step = max(1, self._side // 16)
        return image[::step, ::step].sum(axis=2, dtype=np.int32).ravel()

    def _pixels(self, image: Any) -> Any:
        from PIL import Image

        shape = (self._side, self._side, 3)
        if isinstance(image, bytes) and len(image) == np.prod(shape):
            return np.frombuffer(image, np.uint8).reshape(shape)
        try:
            if isinstance(image, bytes):
                image = Image.open(io.BytesIO(image)).convert("RGB")
        except OSError:
            return None
        return np.array(image) if np.shape(image) == shape else None


def stored_images(dst: Path) -> Iterator[bytes]:
    """The longest string of each record, which is its image under any name."""
    for record in Records(dst):
        strings = (it for values in decode_example(record).values() for it in values[:1])
        yield max((it for it in strings if isinstance(it, bytes)), key=len, default=b"")
