"""Images of any type and any number of bands."""

from pathlib import Path

import cv2
import numpy as np
import tifffile

import fastrec


def noise(dtype, *shape, seed=0):
    """Values over the whole range of an unsigned type, or floats from -500 to 1500."""
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "u":
        return rng.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return (rng.random(shape) * 2000 - 500).astype(dtype)


def save(path, pixels, **options):
    """Writes `(height, width, bands)` as the TIFF, PNG or `.npy` file that `path` names."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    bands = pixels.shape[2]
    if path.endswith(".npy"):
        np.save(path, pixels)
    elif path.endswith(".png"):
        assert cv2.imwrite(path, pixels[..., [2, 1, 0, 3][:bands]] if bands > 2 else pixels)
    elif bands == 1:
        tifffile.imwrite(path, pixels[..., 0], **options)
    else:
        options = {"photometric": "minisblack", "planarconfig": "contig"} | options
        is_planar = options["planarconfig"] == "separate"
        tifffile.imwrite(path, pixels.transpose(2, 0, 1) if is_planar else pixels, **options)
    return path


def written(src, dst="out", **options):
    fastrec.write_dir(src, dst, shuffle=False, if_exists="overwrite", **options)
    return fastrec.Dataset(dst)


def loaded(ds, transform, seed=0):
    """The first sample."""
    return next(iter(fastrec.Loader(ds, None, transform=transform, seed=seed, num_workers=0)))


def assert_same(ours, theirs):
    np.testing.assert_array_equal(ours, theirs, strict=True)
