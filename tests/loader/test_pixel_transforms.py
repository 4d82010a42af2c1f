"""The transforms that change pixels, against Pillow, SciPy and numpy."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from scipy import ndimage

import fastrec
from fastrec import transforms as T
from fastrec.transforms import _color
from support.loading import dataset_of, photo

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
NOISE = np.random.default_rng(0).integers(0, 256, (37, 67, 3), np.uint8)
IMAGES = {
    "photo": photo(3),
    "noise": NOISE,
    "grey": photo(5)[..., 1:2],
    "flat": np.full((20, 33, 3), (255, 1, 128), np.uint8),
    "row": NOISE[:1],
    "three columns": NOISE[:, :3],
    "pixel": NOISE[:1, :1],
}


def enhance(kind, factor):
    return lambda image: kind(image).enhance(factor)


LIKE_PILLOW = [
    *[(T.ColorJitter(brightness=(f, f)), enhance(ImageEnhance.Brightness, f)) for f in (0, 1.3)],
    *[(T.ColorJitter(contrast=(f, f)), enhance(ImageEnhance.Contrast, f)) for f in (0.3, 9)],
    *[(T.ColorJitter(saturation=(f, f)), enhance(ImageEnhance.Color, f)) for f in (0.7, 1e6)],
    *[(_color.RandomAdjustSharpness(f, p=1), enhance(ImageEnhance.Sharpness, f)) for f in (0, 1.9)],
    *[(T.RandomSolarize(t, 1), lambda it, t=t: ImageOps.solarize(it, t)) for t in (0, 128, 255)],
    *[(_color.RandomPosterize(n, 1), lambda it, n=n: ImageOps.posterize(it, n)) for n in (1, 3, 8)],
    (_color.RandomInvert(1), ImageOps.invert),
    (_color.RandomAutocontrast(1), ImageOps.autocontrast),
    (_color.RandomEqualize(1), ImageOps.equalize),
    (T.RandomGrayscale(1), lambda image: image.convert("L").convert(image.mode)),
    (T.Grayscale(), lambda image: image.convert("L")),
    (T.Grayscale(3), lambda image: image.convert("L").convert("RGB")),
    (T.RandomHorizontalFlip(1), ImageOps.mirror),
]


def stored(folder, pixels):
    raw = fastrec.features.Raw("uint8", pixels.shape)
    return dataset_of(folder / "image.tfrecord", [{"image": pixels.tobytes()}], {"image": raw})


def transformed(ds, *steps, count=1):
    loader = fastrec.Loader(ds, count, sampler=[0] * count, transform=steps, num_workers=0)
    images = next(iter(loader))["image"]
    return images[0] if count == 1 else images


def with_pillow(pixels, *functions):
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    for function in functions:
        image = function(image)
    return np.atleast_3d(np.asarray(image))


@pytest.mark.parametrize("name", IMAGES)
def test_each_operation_gives_pillows_bytes(tmp_path, name):
    ds = stored(tmp_path, IMAGES[name])
    for step, function in LIKE_PILLOW:
        expected = with_pillow(IMAGES[name], function)
        np.testing.assert_array_equal(transformed(ds, step), expected, repr(step), strict=True)


def test_chains_of_operations_give_pillows_bytes(tmp_path):
    ds, rng = stored(tmp_path, IMAGES["photo"]), np.random.default_rng(0)
    for _ in range(60):
        steps, functions = zip(
            *[LIKE_PILLOW[at] for at in rng.choice(len(LIKE_PILLOW), 4)], strict=True
        )
        expected = with_pillow(IMAGES["photo"], *functions)
        np.testing.assert_array_equal(transformed(ds, *steps), expected, repr(steps), strict=True)


@pytest.mark.parametrize("turn", [-0.5, -0.1, 0.001, 0.33])
def test_hue_differs_from_pillows_only_at_rare_ties(tmp_path, turn):
    hsv = np.array(Image.fromarray(NOISE).convert("HSV"))
    hsv[..., 0] += np.uint8(int(turn * 255) % 256)
    expected = np.asarray(Image.frombytes("HSV", (67, 37), hsv.tobytes()).convert("RGB"))
    ours = transformed(stored(tmp_path, NOISE), T.ColorJitter(hue=(turn, turn)))
    assert np.abs(ours.astype(int) - expected).mean() < 0.02


@pytest.mark.parametrize("name", ["photo", "noise", "grey", "flat"])
def test_blur_is_within_a_level_of_scipys(tmp_path, name):
    ds = stored(tmp_path, IMAGES[name])
    for (across, down), sigma in itertools.product(
        [(3, 3), (23, 23), (1, 39), (9, 1)], [1e-9, 0.4, 2, 1e9]
    ):
        expected = ndimage.gaussian_filter(
            IMAGES[name].astype(float),
            sigma,
            mode="mirror",
            radius=(down // 2, across // 2),
            axes=(0, 1),
        )
        ours = transformed(ds, T.GaussianBlur((across, down), sigma))
        assert np.abs(ours - expected).max() < 0.8, (across, down, sigma)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("layout", [[], [T.ChannelsFirst()]], ids=len)
@pytest.mark.parametrize(
    "steps", [[], [_color.RandomInvert(1), T.RandomHorizontalFlip(1)]], ids=len
)
def test_the_last_write_gives_numpys_floats(tmp_path, dtype, layout, steps):
    pixels = 255 - NOISE[:, ::-1] if steps else NOISE
    expected = ((pixels / np.float32(255) - MEAN) / STD).astype(dtype)
    ours = transformed(
        stored(tmp_path, NOISE), *steps, T.Normalize(MEAN, STD, dtype=dtype), *layout
    )
    np.testing.assert_array_equal(
        ours.transpose(1, 2, 0) if layout else ours, expected, strict=True
    )


@pytest.mark.parametrize("encoding", ["raw", "png"])
def test_colours_are_weighed_rightly_in_a_bgr_dataset(tmp_path, encoding):
    (tmp_path / "photos").mkdir()
    Image.fromarray(NOISE).save(tmp_path / "photos" / "noise.png")
    for color in ("rgb", "bgr"):
        fastrec.write_dir(tmp_path / "photos", tmp_path / color, color=color, encoding=encoding)
    steps = [T.ColorJitter(0.4, 0.4, 0.4, 0.3), T.RandomGrayscale(0.3)]
    rgb, bgr = (
        transformed(fastrec.Dataset(tmp_path / it), *steps, count=20) for it in ("rgb", "bgr")
    )
    np.testing.assert_array_equal(bgr, rgb[..., ::-1])


def test_an_erased_rectangle_moves_with_later_steps(tmp_path):
    ds, erase = stored(tmp_path, NOISE), T.RandomErasing(1, value=(1, 2, 3))
    erased = transformed(ds, T.RandomGrayscale(1), erase, count=9)
    assert (erased == (1, 2, 3)).all(axis=3).any(axis=(1, 2)).all()
    later = [T.RandomHorizontalFlip(1), _color.RandomInvert(1)]
    moved = transformed(ds, T.RandomGrayscale(1), erase, *later, count=9)
    np.testing.assert_array_equal(moved, 255 - erased[:, :, ::-1])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (T.RandomErasing(1, value=(1, 2, 3)), "3 values, but the image has 1 channel"),
        (T.GaussianBlur((3, 181)), "90x120, too small .* 181x3"),
    ],
)
def test_a_step_that_does_not_suit_the_image_names_the_record(tmp_path, step, message):
    with pytest.raises(ValueError, match=f"image.tfrecord: record 0.*{message}"):
        transformed(stored(tmp_path, IMAGES["grey"]), step)


def test_batches_are_the_same_without_vector_instructions(tmp_path):
    records = [{"image": photo(n).tobytes(), "label": n % 3} for n in range(12)]
    dataset_of(tmp_path / "photos.tfrecord", records)
    program = """if True:
        import hashlib, sys, fastrec
        from fastrec import features as F, transforms as T
        features = {"image": F.Raw("uint8", (90, 120, 3)), "label": F.Fixed("int64")}
        ds = fastrec.Dataset(sys.argv[1], features)
        steps = [T.RandomHorizontalFlip(), T.ColorJitter(0.4, 0.4, 0.4, 0.2), T.GaussianBlur(9)]
        steps.append(T.RandAugment(interpolation="bilinear"))
        for dtype in (None, "float16", "float32"):
            scale = [T.Normalize(0.5, 0.2, dtype=dtype)] if dtype else []
            for batch in fastrec.Loader(ds, 6, transform=[*steps, *scale, T.MixUp(num_classes=3)]):
                print(hashlib.sha256(batch["image"].tobytes()).hexdigest())
    """
    vector, portable = (
        subprocess.check_output(
            [sys.executable, "-c", program, tmp_path / "photos.tfrecord"],
            env={**os.environ, "FASTREC_PORTABLE": forced},
        ).split()
        for forced in "01"
    )
    assert len(set(vector)) == 6
    assert vector == portable
