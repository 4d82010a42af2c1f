"""The job of a training loader: JPEGs to shuffled batches of random, flipped crops."""

import math
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._dataset.dataset import Dataset
from .._errors import Error
from .._loader import Loader
from ..transforms import ChannelsFirst, Normalize, RandomHorizontalFlip, RandomResizedCrop
from .libraries import opencv

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
#: A channel's level from 0 to 255 is normalised by one product and one sum.
SCALE = [1 / (255 * std) for std in STD]
SHIFT = [-mean / std for mean, std in zip(MEAN, STD, strict=True)]
#: The bounds of a crop's share of the area, and of its width over its height.
AREAS, ASPECTS = (0.08, 1.0), (3 / 4, 4 / 3)

#: Each call gives the batches of one epoch.
Epochs = Callable[[], Iterable[Any]]


@dataclass(frozen=True)
class Job:
    #: A whole number of batches.
    paths: list[str]
    #: The same JPEGs, as `write_dir` keeps them.
    records: str
    side: int
    threads: int
    batch_size: int
    #: Whether batches are normalised float32 NCHW. Otherwise they are uint8 NHWC.
    normalizes: bool

    @property
    def batch_shape(self) -> tuple[int, ...]:
        image = (3, self.side, self.side) if self.normalizes else (self.side, self.side, 3)
        return (self.batch_size, *image)

    def shuffled_batches(self) -> list[list[str]]:
        paths = random.sample(self.paths, len(self.paths))
        return [paths[at : at + self.batch_size] for at in range(0, len(paths), self.batch_size)]


def with_fastrec(job: Job) -> Epochs:
    steps: list[Any] = [RandomResizedCrop(job.side), RandomHorizontalFlip()]
    steps += [Normalize(MEAN, STD), ChannelsFirst()] if job.normalizes else []
    dataset = Dataset(job.records).to_tuple("image")
    loader = Loader(dataset, job.batch_size, True, transform=steps, num_workers=job.threads)
    return lambda: (images for (images,) in loader)


def checked_epochs(set_up: Callable[[Job], Epochs], job: Job) -> Callable[[], None]:
    """A function that runs through an epoch, and raises unless all of it was there."""
    epochs = set_up(job)

    def run() -> None:
        # DALI's `shape` is a method, which lists the shapes of a batch's images.
        shapes = [it.as_tensor().shape() if callable(it.shape) else it.shape for it in epochs()]
        if list(map(tuple, shapes)) != [job.batch_shape] * (len(job.paths) // job.batch_size):
            raise Error("it did not load every image in the shape that was asked for")

    return run


def draw_crop(height: int, width: int) -> tuple[int, int, int, int]:
    """The top, left, height and width of a crop, drawn as `RandomResizedCrop` draws it."""
    for _ in range(10):
        area, aspect = height * width * random.uniform(*AREAS), ASPECTS[1] ** random.uniform(-1, 1)
        rows, columns = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if 0 < rows <= height and 0 < columns <= width:
            top, left = random.randint(0, height - rows), random.randint(0, width - columns)
            return top, left, rows, columns
    rows, columns = min(height, round(width / ASPECTS[0])), min(width, round(height * ASPECTS[1]))
    return (height - rows) // 2, (width - columns) // 2, rows, columns


def draw_reduced_crop(height: int, width: int, side: int) -> tuple[int, list[int]]:
    """The factor by which decoding may shrink a JPEG so that a new crop keeps `side` pixels, and
    that crop in the shrunken image."""
    crop = draw_crop(height, width)
    factor = next((it for it in (8, 4, 2) if min(crop[2:]) >= it * side), 1)
    return factor, [length // factor for length in crop]


def make_batch(decode_crop: Callable[[bytes, int], Any], job: Job, paths: list[str]) -> Any:
    """One thread's whole batch, by OpenCV. `decode_crop(content, side)` gives a crop's pixels."""
    cv2, size = opencv(), (job.side, job.side)
    batch = np.empty(job.batch_shape, np.float32 if job.normalizes else np.uint8)
    spare = np.empty((*size, 3), np.uint8)
    for path, out in zip(paths, batch, strict=True):
        with open(path, "rb", buffering=0) as file:
            crop = decode_crop(file.read(), job.side)
        pixels = cv2.resize(crop, size, spare if job.normalizes else out)
        if random.getrandbits(1):
            cv2.flip(pixels, 1, pixels)
        if job.normalizes:
            # This one pass takes half the time of a table, and a third of numpy's broadcasting.
            for plane, floats, scale, shift in zip(
                cv2.split(pixels), out, SCALE, SHIFT, strict=True
            ):
                cv2.addWeighted(plane, scale, plane, 0, shift, floats, cv2.CV_32F)
    return batch
