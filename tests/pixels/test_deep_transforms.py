"""Geometry and normalising on pixels of any type."""

import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

import fastrec
from fastrec import transforms as T
from support.deep import assert_same, loaded, noise, save, written

FILTERS = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "area": 4}


def dataset(pixels):
    return written([pixels], color="keep", encoding="raw")


def by_pillow(pixels, change):
    bands = [change(Image.fromarray(band.astype(np.float32))) for band in pixels.transpose(2, 0, 1)]
    return np.stack(bands, -1)


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("size", [(17, 23), (90, 71)])
@pytest.mark.parametrize(("dtype", "bands"), [("uint16", 1), ("float32", 5), ("uint8", 6)])
def test_resizing_matches_pillows_floats(filter, size, dtype, bands):
    pixels = noise(dtype, 41, 50, bands)
    theirs = by_pillow(pixels, lambda band: band.resize(size[::-1], FILTERS[filter]))
    stored = written([pixels], "small", color="keep", size=size, filter=filter)[0]["image"]
    assert_same(loaded(dataset(pixels), T.Resize(size, filter))["image"], stored)
    assert stored.dtype == dtype
    if dtype == "float32":
        assert abs(stored - theirs).max() <= 1e-6 * np.ptp(pixels)
    else:
        assert abs(stored - theirs.clip(0, np.iinfo(dtype).max)).max() <= 0.51


@pytest.mark.parametrize(("filter", "flag"), [("bilinear", 1), ("area", 3)])
def test_without_antialiasing_it_matches_opencv(filter, flag):
    pixels = noise("float32", 41, 50, 1)
    ours = written([pixels], size=(17, 23), filter=filter, antialias=False)[0]["image"]
    assert abs(ours[..., 0] - cv2.resize(pixels, (23, 17), interpolation=flag)).max() < 0.02


@pytest.mark.parametrize(("dtype", "bands"), [("uint16", 13), ("float32", 1), ("uint8", 4)])
def test_moves_change_no_value(dtype, bands):
    pixels = noise(dtype, 20, 30, bands)
    ds, margins = dataset(pixels), ((2, 2), (2, 2), (0, 0))
    flips = [T.RandomHorizontalFlip(1), T.RandomVerticalFlip(1)]
    for transform, expected in [
        ([T.CenterCrop(10), *flips], pixels[5:15, 10:20][::-1, ::-1]),
        ([flips[0], T.CenterCrop(10), T.ChannelsFirst()], pixels[5:15, 19:9:-1].transpose(2, 0, 1)),
        (T.Pad(2, fill=7), np.pad(pixels, margins, constant_values=7)),
        ([flips[0], T.Pad(2, padding_mode="reflect")], np.pad(pixels[:, ::-1], margins, "reflect")),
        (T.RandomRotation((90, 90), expand=True), np.rot90(pixels)),
        (T.RandomRotation((90, 90), "bicubic", expand=True), np.rot90(pixels)),
    ]:
        assert_same(loaded(ds, transform)["image"], expected)
    views = loaded(ds, T.Views(*flips))["image"]
    assert_same(np.stack(views), np.stack([pixels[:, ::-1], pixels[::-1]]))


@pytest.mark.parametrize("filter", ["bilinear", "bicubic"])
def test_rotation_matches_pillows(filter):
    pixels = cv2.resize(noise("float32", 6, 6, 2), (40, 30))
    ours = loaded(dataset(pixels), T.RandomRotation((20, 20), filter))["image"]
    assert abs(ours - by_pillow(pixels, lambda band: band.rotate(20, FILTERS[filter]))).max() < 0.3


def test_a_fit_pads_with_zeros_and_exif_turns():
    pixels = noise("uint16", 4, 8, 1)
    padded = written([pixels], size=8, fit="pad")[0]["image"]
    assert_same(padded, np.pad(pixels, ((2, 2), (0, 0), (0, 0))))
    path = save("turned.tif", pixels, extratags=[(274, 3, 1, 6)])
    assert_same(written([path], encoding="raw")[0]["image"], np.rot90(pixels, -1))


@pytest.mark.parametrize("dtype", ["uint16", "float32", "uint8"])
@pytest.mark.parametrize("output", ["float32", "float16"])
def test_normalize_is_for_each_band_in_the_samples_own_units(dtype, output):
    pixels, unit = noise(dtype, 20, 30, 5), 255 if dtype == "uint8" else 1
    mean, std = np.float32([[40, 50, 60, 70, 80], [90, 80, 70, 60, 50]]) / np.float32(unit)
    expected = ((pixels[:, ::-1].astype(np.float32) / np.float32(unit) - mean) / std).astype(output)
    steps = [T.RandomHorizontalFlip(1), T.Normalize(mean, std, dtype=output)]
    assert_same(loaded(dataset(pixels), steps)["image"], expected)
    first = loaded(dataset(pixels), [*steps, T.ChannelsFirst(), T.RandomErasing(1, value=9)])
    is_erased = (first["image"] == 9).all(0)
    assert 0 < is_erased.mean() < 0.5
    assert_same(first["image"].transpose(1, 2, 0)[~is_erased], expected[~is_erased])


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (T.Normalize(0.5, 0.25), "value_range"),
        (T.Normalize((9, 9), 9), "2 values"),
        (T.RandomApply([T.ColorJitter(0.4)], p=1e-9), "change of colour"),
        (T.Grayscale(), "change of colour"),
    ],
)
def test_what_was_meant_for_8_bits_is_refused(transform, message):
    with pytest.raises(ValueError, match=message):
        loaded(dataset(noise("uint16", 8, 8, 3)), transform)


def test_a_mean_in_levels_is_refused_for_uint8():
    normalize = T.Normalize((123.7, 116.3, 103.5), (58.4, 57.1, 57.4))
    with pytest.raises(ValueError, match="divide mean and std by 255"):
        loaded(dataset(noise("uint8", 8, 8, 3)), normalize)


def test_deep_images_are_mixed_as_floats():
    pixels = noise("uint16", 2, 8, 8, 5)
    ds, mix = written(pixels, color="keep", labels=[0, 1]), T.MixUp(num_classes=2)
    batch = next(iter(fastrec.Loader(ds, 2, transform=[T.Normalize(0, 2), mix])))
    expected = np.tensordot(batch["label"], pixels / 2, 1)
    np.testing.assert_allclose(batch["image"], expected, rtol=1e-5, atol=0.01)
    with pytest.raises(ValueError, match="put Normalize first"):
        next(iter(fastrec.Loader(ds, 2, transform=mix)))


def test_a_python_step_gets_the_array():
    pixels = noise("uint16", 8, 8, 3)
    sample = loaded(dataset(pixels), [T.RandomVerticalFlip(1), lambda image: image // 2])
    assert_same(sample["image"], pixels[::-1] // 2)


def test_nan_spreads_no_further_than_the_filter():
    pixels = noise("float32", 40, 40, 2)
    pixels[20, 20], pixels[0, :2, 0] = np.nan, (np.inf, -np.inf)
    ds = dataset(pixels)
    assert np.isnan(loaded(ds, T.Resize(20))["image"][..., 1]).sum() == 4
    assert_same(loaded(ds, T.RandomRotation((90, 90), "bilinear"))["image"], np.rot90(pixels))
    assert len(np.unique(ds.show())) > 100


def test_bytes_depend_on_neither_threads_nor_instructions():
    for number in range(6):
        save(f"in/{number}.tif", noise("float32", 50 + number, 61, 3, seed=number))
    code = """
import hashlib, sys, fastrec, fastrec.transforms as T
threads = int(sys.argv[1])
fastrec.write_dir("in", sys.argv[1], color="keep", size=33, filter="lanczos", threads=threads)
ds, steps = fastrec.Dataset(sys.argv[1]), [T.RandomResizedCrop(21), T.Normalize(3, 7)]
(batch,) = fastrec.Loader(ds, 6, transform=steps, seed=0, num_workers=threads)
print(hashlib.sha256(open(ds.files[0], "rb").read() + batch["image"].tobytes()).hexdigest())
"""
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", code, threads], env={**os.environ, "FASTREC_PORTABLE": threads}
        )
        for threads in "13"
    }
    assert len(digests) == 1
