"""No shape of image and no setting of a transform takes the process down, even in little memory."""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastrec
from fastrec import transforms as T

SHAPES = [(1, 1), (1, 2), (2, 1), (3, 3), (1, 700), (700, 1), (2, 60000), (60000, 1), (33, 47)]
#: How much more memory than it starts with the child may take.
ROOM = 150 << 20


def random_transform(rng):
    def side():
        return rng.choice([1, 2, 3, 7, 8, 9, 31, 64, 64, 300, 15000, 2**24])

    def extreme():
        return sorted(rng.choice([1e-9, 0.01, 0.5, 1, 1, 3, 1e9]) for _ in range(2))

    resampling = {
        "interpolation": rng.choice(["nearest", "bilinear", "bicubic", "lanczos", "area"]),
        "antialias": rng.random() < 0.7,
    }
    warp = rng.choice(["nearest", "bilinear", "bicubic"])
    mode = rng.choice(["constant", "edge", "reflect", "symmetric"])
    center = rng.choice([None, (0, 0), (1e12, -1e300)])
    return rng.choice(
        [
            lambda: T.Resize(rng.choice([side(), (side(), side())]), **resampling),
            lambda: T.RandomResizedCrop((side(), side()), extreme(), extreme(), **resampling),
            lambda: T.ScaleJitter((side(), side()), extreme(), **resampling),
            lambda: T.RandomShortestSize([side(), side()], side(), **resampling),
            lambda: T.CenterCrop((side(), side())),
            lambda: T.RandomCrop((side(), side()), side(), True, 0, mode),
            lambda: T.Pad([side() * rng.choice([1, 0, 0, -1]) for _ in range(4)], 0, mode),
            lambda: T.RandomZoomOut(0, (1, rng.choice([1, 3, 1e12])), 1),
            lambda: T.RandomIoUCrop(),
            lambda: T.RandomHorizontalFlip(),
            lambda: T.RandomVerticalFlip(),
            lambda: T.RandomRotation(rng.choice([1, 1e18, (90, 90)]), warp, side() < 9, center),
            lambda: T.RandomAffine(
                180, (1, 1), extreme(), rng.choice([9, (90, 90)]), warp, 0, center
            ),
            lambda: T.ColorJitter(2, 2, 2, 0.5),
            lambda: T.RandomPhotometricDistort(),
            lambda: T.Grayscale(3),
            lambda: T.RandomGrayscale(0.5),
            lambda: T.GaussianBlur(rng.choice([1, 3, 23]), extreme()),
            lambda: T.RandomSolarize(128),
            lambda: T.RandomErasing(1),
            lambda: T.RandAugment(3, 30, interpolation=warp),
            lambda: T.TrivialAugmentWide(interpolation=warp),
            lambda: T.AutoAugment(),
        ]
    )()


def random_recipe(rng):
    def chain():
        return [random_transform(rng) for _ in range(rng.randint(1, 2))]

    views = [T.Views(chain(), chain())] if rng.random() < 0.3 else []
    return [*chain(), *views, *rng.choice([[], [T.Normalize(0.5, 0.5), T.ChannelsFirst()]])]


def try_recipes(path, count):
    """Prints how many recipes gave a batch. Any other must be refused with a message."""
    import resource

    ds, rng, done = fastrec.Dataset(path), random.Random(0), 0
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + ROOM,) * 2)
    for seed in range(count):
        recipe, index = random_recipe(rng), rng.randrange(len(ds))
        print(index, recipe, file=sys.stderr)
        try:
            list(fastrec.Loader(ds, sampler=[index], transform=recipe, seed=seed, num_workers=0))
            done += 1
        except (fastrec.Error, ValueError, OSError) as error:
            assert "bug in fastrec" not in str(error)
    print(done)


@pytest.mark.linux
def test_odd_shapes_give_a_batch_or_an_error(tmp_path):
    from support.loading import dataset_of, encoded

    rng, records = np.random.default_rng(0), []
    for shape in SHAPES:
        for file_format, channels in (("PNG", 3), ("JPEG", 3), ("JPEG", 1)):
            pixels = rng.integers(0, 256, (*shape, 3), np.uint8)
            image = encoded(pixels if channels == 3 else pixels[..., 0], file_format)
            box = {"xmin": 0.1, "ymin": 0.1, "xmax": 0.9, "ymax": 0.9}
            records.append(
                {
                    "image/encoded": image,
                    "image/channels": channels,
                    "image/segmentation/class/encoded": encoded(pixels[..., 0]),
                    **{f"image/object/bbox/{name}": [at] for name, at in box.items()},
                }
            )
    dataset_of(tmp_path / "d.tfrecord", records)
    count = 200
    command = [sys.executable, __file__, tmp_path / "d.tfrecord", str(count)]
    child = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert child.returncode == 0, child.stderr[-2000:]
    assert int(child.stdout) > count // 3


if __name__ == "__main__":
    try_recipes(sys.argv[1], int(sys.argv[2]))
