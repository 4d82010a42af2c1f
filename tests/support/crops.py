"""Pictures whose crops tell where they came from, to check that a loader does the whole job."""

import numpy as np
from PIL import Image

from fastrec._bench.crop_works import make_job

COUNT, SIDE = 48, 32
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def job_of_ramps(folder):
    """Red rises to the right, green rises downwards, and blue is five times the picture's number.
    The sizes call for every scale of decoding."""
    paths = [str(folder / f"{number:02}.jpg") for number in range(COUNT)]
    for number, path in enumerate(paths):
        height, width = [(90, 101), (203, 181), (400, 460)][number % 3]
        red, green = np.meshgrid(np.linspace(0, 255, width), np.linspace(0, 255, height))
        pixels = np.dstack([red, green, np.full_like(red, 5 * number + 10)]).round()
        Image.fromarray(pixels.astype(np.uint8)).save(path, quality=98, subsampling=number % 2 * 2)
    return make_job(paths, folder / "records", SIDE, threads=2)


def levels_of(batch, job):
    """A copy of a batch as NHWC, from 0 to 255."""
    batch = np.asarray(batch.as_tensor() if hasattr(batch, "as_tensor") else batch)
    assert batch.shape[1:] == ((3, SIDE, SIDE) if job.normalizes else (SIDE, SIDE, 3))
    assert batch.dtype == (np.float32 if job.normalizes else np.uint8)
    return 255 * (batch.transpose(0, 2, 3, 1) * STD + MEAN) if job.normalizes else 1.0 * batch


def check_crops(set_up, job):
    """Each epoch has every picture once, in a new order, with `RandomResizedCrop`'s crops and half
    of them flipped. The bounds are at least five deviations wide."""
    epochs, orders, crops = set_up(job), set(), []
    for _ in range(10):
        images = np.concatenate([levels_of(batch, job) for batch in epochs()])
        numbers = ((images[..., 2].mean(axis=(1, 2)) - 10) / 5).round().tolist()
        assert sorted(numbers) == list(range(COUNT))
        orders.add(tuple(numbers))
        crops.append(images)
    assert len(orders) == 10
    crops = np.concatenate(crops) / 255
    across, down = crops[..., 0].mean(axis=1), crops[..., 1].mean(axis=2)
    widths, heights = ((it[:, -3] - it[:, 2]) * SIDE / (SIDE - 5) for it in (across, down))
    areas = np.abs(widths) * heights
    assert 0.38 < np.mean(widths < 0) < 0.62
    # torchvision's crops of these shapes cover 0.47 on average.
    assert 0.41 < areas.mean() < 0.53 and 0.06 < areas.min() < 0.11 and areas.max() > 0.85
    assert all(0.08 < it.mean(axis=1).std() < 0.17 for it in (across, down))
